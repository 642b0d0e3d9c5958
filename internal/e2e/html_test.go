package e2e

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/irsactl/irsactl/internal/lab/browser"
	"github.com/irsactl/irsactl/internal/lab/golden"
)

func TestPageSaysWhatWasExamined(t *testing.T) {
	run(t, "doctor", "deploy/api", "-n", "payments", "--demo", "-o", "html").want(1,
		"irsactl doctor", "deploy/api in namespace payments of cluster ", "the built-in example", "the input carries no date", "exit code 1")
	run(t, "audit", "--demo", "-o", "html").want(1, "irsactl audit", "every namespace of cluster ", "Paths to privileged roles")

	// A snapshot of one namespace speaks for no other, whatever the flags leave out.
	saved := filepath.Join(t.TempDir(), "payments.json")
	must(t, os.WriteFile(saved, []byte(run(t, "snapshot", "--demo", "-n", "payments").want(0).out), 0o600))
	run(t, "doctor", "-f", saved, "-o", "html").want(1, "<dd>namespace payments of cluster ", "payments.json", "<dt>Facts as of</dt><dd>")
}

// A screenshot differs with the fonts at hand, so it is rewritten and never compared.
func TestScreenshot(t *testing.T) {
	if !golden.Updating() {
		t.Skip("`make screenshot` takes it")
	}
	tab := browser.Start(t)
	must(t, chromedp.Do(tab, chromedp.EmulateViewport(1100, 975)))
	browser.Show(tab, t, run(t, "audit", "--demo", "-o", "html").want(1).out)
	image, err := chromedp.Run(tab, chromedp.CaptureScreenshot())
	must(t, err)
	must(t, os.WriteFile("../../docs/audit.png", image, 0o644))
}
