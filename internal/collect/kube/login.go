package kube

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"k8s.io/client-go/rest"
)

// loginError is the failure of the kubeconfig's login command.
type loginError struct{ firstLine string }

func (e loginError) Error() string {
	return "the kubeconfig's login command failed (" + e.firstLine + "); log in again"
}

var errNotSent = errors.New("the request is only there to run the login command")

// noNetwork ends a request once the credentials are on it.
type noNetwork struct{}

func (noNetwork) RoundTrip(*http.Request) (*http.Response, error) { return nil, errNotSent }

// startLogin runs the login command by itself. client-go keeps its answer, but
// would run a failing one for every request, and count a prompt against the request's time.
func (c *Client) startLogin(config *rest.Config) <-chan struct{} {
	done := make(chan struct{})
	go func() {
		defer close(done)
		if config.ExecProvider == nil {
			return
		}
		transport, err := rest.HTTPWrappersForConfig(config, noNetwork{})
		if err == nil {
			//nolint:bodyclose // noNetwork gives no response.
			_, err = transport.RoundTrip(&http.Request{Header: http.Header{}})
		}
		if !errors.Is(err, errNotSent) {
			line, _, _ := strings.Cut(err.Error(), "\n")
			c.loginErr = loginError{line}
		}
	}()
	return done
}

// Login waits for the kubeconfig's login command, which runs once. One that
// hangs ignores contexts, so it is abandoned rather than stopped.
func (c *Client) Login(ctx context.Context) error {
	select {
	case <-c.loggedIn():
		return c.loginErr
	case <-ctx.Done():
		return ctx.Err()
	}
}
