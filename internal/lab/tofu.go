package lab

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path"
	"path/filepath"
	"strings"
	"testing"
)

// Tofu runs OpenTofu with the lab's providers. It needs no `init`, and reaches only loopback.
type Tofu struct {
	// Env may be added to, as with KUBE_CONFIG_PATH for the Kubernetes provider.
	Env     []string
	program string
}

// NeedTofu is NewTofu for a test, which it skips as Need does.
func NeedTofu(t testing.TB, endpoint string) *Tofu {
	t.Helper()
	Need(t, "tofu")
	tofu, err := NewTofu(t.TempDir(), endpoint)
	if err != nil {
		lack(t, err)
	}
	return tofu
}

// NewTofu sends the AWS provider's calls to an endpoint. Its settings go in the folder home.
func NewTofu(home, endpoint string) (*Tofu, error) {
	program, err := Program("tofu")
	if err != nil {
		return nil, err
	}
	// An override is used where it lies. `init` would hash the AWS provider's 800 MB on every run.
	var overrides strings.Builder
	for _, name := range []string{"hashicorp/aws", "hashicorp/kubernetes", "hashicorp/helm", "hashicorp/tls", "alekc/kubectl"} {
		folders, _ := filepath.Glob(filepath.Join(os.Getenv("IRSACTL_LAB"), "plugins", "*", "*", path.Base(name), "*", "*"))
		if len(folders) == 0 {
			return nil, fmt.Errorf("the %s provider is not installed; `make lab` installs it", name)
		}
		fmt.Fprintf(&overrides, "    %q = %q\n", name, folders[0])
	}
	settings := filepath.Join(home, "tofurc")
	tofu := &Tofu{program: program, Env: []string{
		"TF_CLI_CONFIG_FILE=" + settings, "TF_INPUT=0", "TF_CLI_ARGS=-no-color", "CHECKPOINT_DISABLE=1",
		"HOME=" + home, "PATH=" + os.Getenv("PATH"), "HTTP_PROXY=http://127.0.0.1:1",
	}}
	for name, value := range AWSEnv(endpoint, AccountID) {
		tofu.Env = append(tofu.Env, name+"="+value)
	}
	return tofu, os.WriteFile(settings, fmt.Appendf(nil, "provider_installation {\n  dev_overrides {\n%s  }\n}\n", &overrides), 0o600)
}

// Run runs one command in a folder, and returns its output.
func (t *Tofu) Run(ctx context.Context, folder string, args ...string) ([]byte, error) {
	var stderr strings.Builder
	command := exec.CommandContext(ctx, t.program, args...)
	command.Dir, command.Env, command.Stderr = folder, t.Env, &stderr
	out, err := command.Output()
	if err != nil {
		return nil, fmt.Errorf("tofu %s: %w\n%s", strings.Join(args, " "), err, &stderr)
	}
	return out, nil
}

// Plan writes tfplan and plan.json in a folder. The args are added to `tofu plan`.
func (t *Tofu) Plan(ctx context.Context, folder string, args ...string) error {
	if _, err := t.Run(ctx, folder, "get"); err != nil {
		return err
	}
	if _, err := t.Run(ctx, folder, append([]string{"plan", "-out=tfplan"}, args...)...); err != nil {
		return err
	}
	plan, err := t.Run(ctx, folder, "show", "-json", "tfplan")
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(folder, "plan.json"), plan, 0o600)
}
