package report

import (
	"cmp"
	"encoding/xml"
	"io"
	"strings"

	"github.com/irsactl/irsactl/internal/finding"
)

type junitSuites struct {
	XMLName xml.Name `xml:"testsuites"`
	junitCounts
	Suite struct {
		junitCounts
		Cases []junitCase `xml:"testcase"`
		Out   string      `xml:"system-out"`
	} `xml:"testsuite"`
}

type junitCounts struct {
	Name     string `xml:"name,attr"`
	Tests    int    `xml:"tests,attr"`
	Failures int    `xml:"failures,attr"`
	Errors   int    `xml:"errors,attr"`
	Skipped  int    `xml:"skipped,attr"`
}

type junitCase struct {
	Class   string        `xml:"classname,attr"`
	Name    string        `xml:"name,attr"`
	File    string        `xml:"file,attr,omitempty"`
	Failure *junitOutcome `xml:"failure"`
	Error   *junitOutcome `xml:"error"`
	Skipped *junitOutcome `xml:"skipped"`
	Out     string        `xml:"system-out,omitempty"`
}

type junitOutcome struct {
	Message string `xml:"message,attr"`
	Type    string `xml:"type,attr,omitempty"`
	Text    string `xml:",chardata"`
}

// JUnit writes a diagnosis as test results that fail exactly when the run does:
// a case for each finding, and one for each identity that has no failing one.
func JUnit(w io.Writer, r *finding.Report, gate finding.Gate) error {
	var cases []junitCase
	failing := map[string]bool{}
	for i := range r.Findings {
		fault, text := &r.Findings[i], &Printer{}
		text.finding(fault)
		c := junitCase{Class: "irsactl." + string(fault.Check), Name: Plain(strings.TrimPrefix(fault.Context+": "+fault.Message, ": ")), File: Plain(inTemplate(fault.Origin).File), Out: text.String()}
		if gate.Fails(fault.Severity) {
			c.Failure, c.Out = &junitOutcome{Plain(fault.Message), string(fault.Check), c.Out}, ""
			for _, account := range fault.ServiceAccounts {
				failing[fault.Context+" "+account] = true
			}
		}
		cases = append(cases, c)
	}
	for i := range r.Identities {
		if identity := &r.Identities[i]; !failing[identity.Context+" "+identity.Key().String()] {
			cases = append(cases, identityCase(identity, gate))
		}
	}
	rest := &Printer{}
	rest.Unchecked(r.Unchecked)
	read := junitCase{Class: "irsactl", Name: "everything that was asked about could be read"}
	switch outcome := (&junitOutcome{Message: "part of it could not be read, or was not judged", Text: rest.String()}); {
	case r.Summary.Incomplete, r.Summary.NotJudged > 0 && !gate.AllowUnknown:
		read.Error = outcome
	case r.Summary.NotJudged > 0:
		read.Skipped = outcome
	}
	rest.Config(r.Config)
	cases = append(cases, read)
	var suites junitSuites
	suites.Suite.Cases, suites.Suite.Out = cases, SummaryLine(r)+"\n"+rest.String()
	suites.junitCounts = countCases(suites.Suite.Cases)
	suites.Suite.junitCounts = suites.junitCounts
	text, err := xml.MarshalIndent(suites, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, xml.Header+string(text)+"\n")
	}
	return err
}

func identityCase(identity *finding.Identity, gate finding.Gate) junitCase {
	c := junitCase{Class: Plain("irsactl." + cmp.Or(identity.Context, identity.Cluster, "identities")), Name: Plain(identity.Key().String())}
	if identity.Verdict == finding.OK {
		return c
	}
	text := &Printer{}
	text.chains(identity)
	outcome := &junitOutcome{Message: "the verdict is " + string(identity.Verdict), Text: text.String()}
	if identity.Verdict == finding.Unknown && !gate.AllowUnknown {
		c.Error = outcome
	} else {
		c.Skipped = outcome
	}
	return c
}

func countCases(cases []junitCase) junitCounts {
	counts := junitCounts{Name: "irsactl", Tests: len(cases)}
	for _, c := range cases {
		switch {
		case c.Failure != nil:
			counts.Failures++
		case c.Error != nil:
			counts.Errors++
		case c.Skipped != nil:
			counts.Skipped++
		}
	}
	return counts
}
