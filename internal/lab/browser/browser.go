// Package browser opens pages in a headless Chromium that can reach no network.
package browser

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/golden"
)

// Start returns a tab that lasts as long as the test.
func Start(t *testing.T) context.Context {
	t.Helper()
	lab.Need(t, "chromium")
	path, err := lab.Program("chromium")
	golden.Must(t, err)
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(path), chromedp.DisableGPU, chromedp.WindowSize(1200, 900),
		chromedp.ProxyServer("http://127.0.0.1:1"), chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
		// Chromium refuses to start as root with its sandbox.
		chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	limited, stop := context.WithTimeout(t.Context(), 5*time.Minute)
	t.Cleanup(stop)
	tab, closeTab := chromedp.NewContext(limited, chromedp.WithAllocatorOptions(options...))
	t.Cleanup(closeTab)
	return tab
}

// Show opens a page from a file, as its reader would.
func Show(tab context.Context, t *testing.T, html string) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "report.html")
	golden.Must(t, os.WriteFile(path, []byte(html), 0o600))
	golden.Must(t, chromedp.Do(tab, chromedp.Navigate((&url.URL{Scheme: "file", Path: path}).String())))
}
