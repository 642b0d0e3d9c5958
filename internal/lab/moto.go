package lab

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strconv"
	"time"
)

// Moto is an implementation of IAM and STS that this project did not write.
type Moto struct {
	URL     string
	process *exec.Cmd
}

// StartMoto starts moto_server on loopback.
func StartMoto() (*Moto, error) {
	path, err := Program("moto_server")
	if err != nil {
		return nil, err
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := free.Addr().(*net.TCPAddr)
	m := &Moto{URL: "http://" + address.String(), process: exec.Command(path, "-H", "127.0.0.1", "-p", strconv.Itoa(address.Port))}
	m.process.Env = append(os.Environ(), "MOTO_ACCOUNT_ID="+AccountID)
	if err := errors.Join(free.Close(), m.process.Start()); err != nil {
		return nil, err
	}
	for range 1200 {
		if connection, err := net.Dial("tcp", address.String()); err == nil {
			return m, connection.Close()
		}
		time.Sleep(50 * time.Millisecond)
	}
	m.Stop()
	return nil, fmt.Errorf("moto did not start on %s", address)
}

// Stop ends the server.
func (m *Moto) Stop() {
	// It is being thrown away, however it ends.
	_, _ = m.process.Process.Kill(), m.process.Wait()
}

// Reset empties the account.
func (m *Moto) Reset() error {
	response, err := http.Post(m.URL+"/moto-api/reset", "", nil)
	if err != nil {
		return err
	}
	return response.Body.Close()
}
