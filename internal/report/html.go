package report

import (
	"html/template"
	"io"
	"time"

	"github.com/irsactl/irsactl/internal/finding"
)

// Heading says which run a page is the report of.
type Heading struct {
	// Command is doctor or audit.
	Command string
	Version string
	// Written is the time of the report, and Taken that of its facts: zero if they carry none.
	Written, Taken time.Time
	// Scope says in words what was examined, and Source where its facts came from.
	Scope, Source string
	// Exit is the code that the gate gave the run.
	Exit int
}

// HTML writes a diagnosis or an audit as one page that needs no other file.
func HTML(w io.Writer, r *finding.Report, heading Heading) error {
	page, err := template.New("").Parse(`<!DOCTYPE html><meta charset="utf-8"><title>irsactl</title><pre>{{.}}</pre>`)
	if err != nil {
		return err
	}
	var p Printer
	p.heading("irsactl " + heading.Command)
	p.Doctor(r, true)
	return page.Execute(w, p.String())
}
