package report_test

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab/browser"
	"github.com/irsactl/irsactl/internal/lab/golden"
	"github.com/irsactl/irsactl/internal/policy"
	"github.com/irsactl/irsactl/internal/report"
)

func wantInPage[T comparable](tab context.Context, t *testing.T, expression string, want T) {
	t.Helper()
	got, err := chromedp.Run(tab, chromedp.Evaluate[T](expression))
	golden.Must(t, err)
	if got != want {
		t.Errorf("%s is %v, not %v", expression, got, want)
	}
}

func emulate(tab context.Context, t *testing.T, media, scheme string) {
	_, err := chromedp.Call(tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Media: media, Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}},
	})
	golden.Must(t, err)
}

const (
	shownRows = `[...document.querySelectorAll("#inventory tbody tr")].filter(row => row.checkVisibility())`
	firstName = shownRows + `[0].querySelector("th").textContent`
	// leastContrast is WCAG's ratio, for the element whose text stands out least from what is behind it.
	leastContrast = `(() => {
		const light = colour => colour.match(/[\d.]+/g).slice(0, 3).map(v => v / 255)
			.map(v => v <= 0.04045 ? v / 12.92 : ((v + 0.055) / 1.055) ** 2.4).reduce((sum, v, i) => sum + v * [0.2126, 0.7152, 0.0722][i], 0.05);
		const behind = e => (c => c === "rgba(0, 0, 0, 0)" ? behind(e.parentElement) : c)(getComputedStyle(e).backgroundColor);
		return Math.min(...[...document.querySelectorAll("body *")].map(e => light(getComputedStyle(e).color) / light(behind(e))).map(r => Math.max(r, 1 / r)));
	})()`
)

func TestBrowserSearchesAndSortsByKeyboard(t *testing.T) {
	tab := browser.Start(t)
	browser.Show(tab, t, page(t, largeAudit(3000), heading))
	press := func(keys string) { golden.Must(t, chromedp.Do(tab, chromedp.KeyEvent(keys))) }
	press(kb.Tab + kb.Enter)
	wantInPage(tab, t, `document.activeElement.id`, "summary")

	golden.Must(t, chromedp.Do(tab, chromedp.Focus(chromedp.CSS("#inventory input"))))
	press("TEAM-99/ broken")
	wantInPage(tab, t, shownRows+`.length`, 3)
	wantInPage(tab, t, `document.querySelector("#inventory [role=status]").textContent`, `3 of 3000 match "TEAM-99/ broken"`)
	press(strings.Repeat(kb.Backspace, len("TEAM-99/ broken")))
	wantInPage(tab, t, shownRows+`.length`, 200)
	emulate(tab, t, "print", "light")
	wantInPage(tab, t, shownRows+`.length`, 3000)
	emulate(tab, t, "screen", "light")

	press(kb.Tab + kb.Tab + kb.Tab + kb.Enter)
	wantInPage(tab, t, `document.querySelector("[aria-sort=ascending]").textContent`, "Service account")
	wantInPage(tab, t, `getComputedStyle(document.activeElement).outlineStyle`, "solid")
	press(" ")
	wantInPage(tab, t, `document.querySelector("[aria-sort=descending]").textContent`, "Service account")
	wantInPage(tab, t, firstName, "app-2999")
	press(kb.Tab + kb.Tab + kb.Tab + kb.Enter)
	wantInPage(tab, t, `document.querySelectorAll("[aria-sort]").length`, 1)
	wantInPage(tab, t, firstName, "app-2997")

	golden.Must(t, chromedp.Do(tab, chromedp.Focus(chromedp.CSS("#findings input"))))
	press("app-2999")
	wantInPage(tab, t, `document.querySelectorAll("article:not([hidden])").length`, 1)

	golden.Must(t, chromedp.Do(tab, chromedp.Focus(chromedp.CSS(".more"))))
	press(kb.Enter)
	wantInPage(tab, t, shownRows+`.length`, 3000)
	wantInPage(tab, t, `document.activeElement.sectionRowIndex`, 200)
}

func TestBrowserInDarkNarrowAndPrintWithoutScript(t *testing.T) {
	tab := browser.Start(t)
	_, err := chromedp.Call(tab, emulation.SetScriptExecutionDisabled, emulation.SetScriptExecutionDisabledParams{Value: true})
	golden.Must(t, err)
	browser.Show(tab, t, page(t, largeAudit(250), heading))
	wantInPage(tab, t, shownRows+`.length`, 250)
	wantInPage(tab, t, `[...document.querySelectorAll("input, button")].some(e => e.checkVisibility())`, false)

	const isWhite = `getComputedStyle(document.body).backgroundColor === "rgb(255, 255, 255)"`
	for _, scheme := range []string{"light", "dark"} {
		emulate(tab, t, "screen", scheme)
		wantInPage(tab, t, isWhite, scheme == "light")
		wantInPage(tab, t, leastContrast+` >= 4.5`, true)
	}
	const fits = `document.documentElement.scrollWidth <= innerWidth`
	golden.Must(t, chromedp.Do(tab, chromedp.EmulateViewport(360, 700)))
	wantInPage(tab, t, fits, true)

	const unfolded = `[...document.querySelectorAll("details > *")].every(e => e.checkVisibility())`
	wantInPage(tab, t, unfolded, false)
	emulate(tab, t, "print", "dark")
	golden.Must(t, chromedp.Do(tab, chromedp.EmulateViewport(700, 1000)))
	wantInPage(tab, t, isWhite, true)
	wantInPage(tab, t, unfolded, true)
	// Only a real table repeats its head on each sheet.
	wantInPage(tab, t, `["table", "thead", "tbody tr"].map(part => getComputedStyle(document.querySelector("#inventory " + part)).display).join()`,
		"table,table-header-group,table-row")
	wantInPage(tab, t, fits, true)
}

// hostileAudit has the same text in every field that comes from outside.
func hostileAudit(text string) *finding.Report {
	many := slices.Repeat([]string{text}, 6)
	return &finding.Report{
		Config:   text,
		Clusters: []finding.ClusterRow{{Context: text, Cluster: text, Error: text}},
		Identities: []finding.Identity{{
			Context: text, Namespace: text, ServiceAccount: text, RoleARN: text, TargetRoleARN: text, Verdict: finding.Broken,
			Chains: []finding.Chain{{Resource: text, Links: []finding.Link{{Name: text, Verdict: finding.Broken, Detail: text}}}},
		}},
		Findings: []finding.Finding{{
			Severity: finding.Error, Message: text, Context: text, ServiceAccounts: []string{text + "/" + text}, RoleARN: text, Pods: many, Resources: many,
			Evidence: []finding.Sighting{{Said: text}}, Expected: finding.Labelled(text, text), Found: finding.Labelled(text, "x"+text),
			Origin: facts.Origin{File: text}, Element: text, Notes: many, Help: text, Commands: many,
		}},
		Unchecked: []finding.Unchecked{{What: text, Why: text, Context: text, Command: text, Items: many, ServiceAccounts: many}},
		Grants:    []finding.Grant{{Context: text, Namespace: text, ServiceAccount: text, RoleARN: text, Path: many, Privilege: policy.Admin, Caveat: text}},
	}
}

func TestBrowserKeepsTextAsTextAndAsksForNothing(t *testing.T) {
	const markup = `"'></title></svg></pre></script><img src=x.png><script>document.title="ran"</script>`
	hostile := markup + "\u202e\x1b\x00\xff"
	html := page(t, hostileAudit(hostile), report.Heading{Command: hostile, Version: hostile, Scope: hostile, Source: hostile})
	if strings.ContainsAny(html, "\u202e\x1b\x00\ufffd") {
		t.Error("a hidden character is not spelt out")
	}
	tab := browser.Start(t)
	var mutex sync.Mutex
	var requests []string
	golden.Must(t, chromedp.Do(tab))
	golden.Must(t, chromedp.Listen(tab, func(event any) {
		if sent, ok := event.(*network.EventRequestWillBeSent); ok {
			mutex.Lock()
			defer mutex.Unlock()
			requests = append(requests, sent.Request.URL)
		}
	}))
	browser.Show(tab, t, html)
	wantInPage(tab, t, `document.querySelectorAll("script, [src], [href]:not([href^='#'])").length`, 1)
	wantInPage(tab, t, firstName, report.Plain(hostile))
	wantInPage(tab, t, `document.querySelector("h3").textContent`, report.Plain(hostile))
	// The page's policy stops a script even if one gets in.
	wantInPage(tab, t, fmt.Sprintf(`document.body.append(Object.assign(document.createElement("script"), {text: %q})), document.title === "ran"`, `document.title = "ran"`), false)
	mutex.Lock()
	defer mutex.Unlock()
	if len(requests) != 1 {
		t.Errorf("the page and nothing else should be loaded: %q", requests)
	}
}
