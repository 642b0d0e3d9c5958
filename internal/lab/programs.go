package lab

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// Program finds a lab program in $IRSACTL_LAB/bin, or else on the PATH.
func Program(name string) (string, error) {
	if folder := os.Getenv("IRSACTL_LAB"); folder != "" {
		if path, err := exec.LookPath(filepath.Join(folder, "bin", name)); err == nil {
			return path, nil
		}
	}
	path, err := exec.LookPath(name)
	if err != nil && name == "chromium" {
		return "", fmt.Errorf("%s is not installed; the system's package manager has it", name)
	} else if err != nil {
		return "", fmt.Errorf("%s is not installed; `make lab` installs it", name)
	}
	return path, nil
}

// Need skips a test under -short, or if it lacks a program. Under CI, a lack is a failure.
func Need(t testing.TB, names ...string) {
	t.Helper()
	if testing.Short() {
		t.Skipf("it needs %v", names)
	}
	for _, name := range names {
		if _, err := Program(name); err != nil {
			lack(t, err)
		}
	}
}

// NeedNodePackage is Need for node and an npm package of the lab. It returns the package's folder.
func NeedNodePackage(t testing.TB, name string) string {
	t.Helper()
	Need(t, "node")
	folder := filepath.Join(os.Getenv("IRSACTL_LAB"), "npm", "node_modules", name)
	if _, err := os.Stat(folder); err != nil {
		lack(t, fmt.Errorf("%s is not installed; with npm on the PATH, `make lab` installs it", name))
	}
	return folder
}

func lack(t testing.TB, err error) {
	t.Helper()
	if os.Getenv("CI") == "true" {
		t.Fatal(err)
	}
	t.Skip(err)
}

// AWSEnv keeps the SDK and the CLI on one loopback endpoint, with dummy
// credentials for an account. Anything else meets a proxy that is not there.
func AWSEnv(endpoint, account string) map[string]string {
	return map[string]string{
		"AWS_ENDPOINT_URL": endpoint, "AWS_EC2_METADATA_DISABLED": "true", "AWS_ACCESS_KEY_ID": AccessKey(account), "AWS_SECRET_ACCESS_KEY": "dummy",
		"AWS_CONFIG_FILE": os.DevNull, "AWS_SHARED_CREDENTIALS_FILE": os.DevNull, "AWS_REGION": Region, "AWS_DEFAULT_REGION": Region,
		"HTTPS_PROXY": "http://127.0.0.1:1", "NO_PROXY": "127.0.0.1,localhost",
	}
}
