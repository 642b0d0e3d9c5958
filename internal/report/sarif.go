package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
)

type sarifText struct {
	Text string `json:"text"`
}

type sarifRule struct {
	ID            diagnose.CheckID `json:"id"`
	Short         sarifText        `json:"shortDescription"`
	Full          sarifText        `json:"fullDescription"`
	Help          sarifText        `json:"help"`
	Configuration struct {
		Level diagnose.Severity `json:"level"`
	} `json:"defaultConfiguration"`
}

type sarifPhysical struct {
	Artifact struct {
		URI string `json:"uri"`
	} `json:"artifactLocation"`
	Region struct {
		StartLine int `json:"startLine"`
	} `json:"region"`
}

type sarifLogical struct {
	Name string `json:"fullyQualifiedName"`
	Kind string `json:"kind"`
}

type sarifLocation struct {
	Physical *sarifPhysical `json:"physicalLocation,omitempty"`
	Logical  []sarifLogical `json:"logicalLocations,omitempty"`
	Message  sarifText      `json:"message,omitzero"`
}

type sarifResult struct {
	RuleID       diagnose.CheckID  `json:"ruleId"`
	RuleIndex    int               `json:"ruleIndex"`
	Level        diagnose.Severity `json:"level"`
	Message      sarifText         `json:"message"`
	Locations    []sarifLocation   `json:"locations"`
	Related      []sarifLocation   `json:"relatedLocations,omitempty"`
	Fingerprints map[string]string `json:"partialFingerprints"`
}

type sarifNotification struct {
	Level   diagnose.Severity `json:"level"`
	Message sarifText         `json:"message"`
}

type sarifInvocation struct {
	Successful    bool                `json:"executionSuccessful"`
	Notifications []sarifNotification `json:"toolExecutionNotifications"`
}

type sarifRun struct {
	Tool struct {
		Driver struct {
			Name    string      `json:"name"`
			Version string      `json:"version"`
			Rules   []sarifRule `json:"rules"`
		} `json:"driver"`
	} `json:"tool"`
	Invocations []sarifInvocation `json:"invocations"`
	Results     []sarifResult     `json:"results"`
}

// SARIF writes a diagnosis in SARIF 2.1.0.
type SARIF struct {
	Version string
	// Relative turns a path into one from the repository's root, with slashes.
	Relative func(path string) string
	// Anchor is a file on which to show a finding about something that is in none.
	// GitHub refuses a whole upload if one location has no file.
	Anchor string
}

// Square brackets would make a link, and braces a placeholder.
var sarifEscaper = strings.NewReplacer(`\`, `\\`, "[", `\[`, "]", `\]`, "{", "{{", "}", "}}")

// Write writes the report.
func (s SARIF) Write(w io.Writer, r *diagnose.Report) error {
	var run sarifRun
	run.Tool.Driver.Name, run.Tool.Driver.Version = "irsactl", s.Version
	for _, check := range diagnose.Checks {
		rule := sarifRule{ID: check.ID, Short: sarifText{check.Summary}, Full: sarifText{check.Why}, Help: sarifText{check.Why + "\n\n" + check.Fix}}
		rule.Configuration.Level = check.Severity
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, rule)
	}
	for i := range r.Findings {
		run.Results = append(run.Results, s.result(&r.Findings[i]))
	}
	invocation := sarifInvocation{Successful: !r.Summary.Incomplete}
	if r.Config != "" {
		invocation.Notifications = []sarifNotification{{diagnose.Note, sarifText{sarifEscaper.Replace(Plain(configLine(r.Config)))}}}
	}
	for _, u := range r.Unchecked {
		level := diagnose.Note
		if u.NotJudged {
			level = diagnose.Warning
		}
		invocation.Notifications = append(invocation.Notifications, sarifNotification{level, sarifText{sarifEscaper.Replace(Plain("Not checked: " + uncheckedText(u)))}})
	}
	run.Invocations = []sarifInvocation{invocation}
	return JSON(w, struct {
		Schema  string     `json:"$schema"`
		Version string     `json:"version"`
		Runs    []sarifRun `json:"runs"`
	}{"https://docs.oasis-open.org/sarif/sarif/v2.1.0/errata01/os/schemas/sarif-schema-2.1.0.json", "2.1.0", []sarifRun{run}})
}

// noFile stands for the cluster or the pipe, when the run has no file at all.
const noFile = "irsactl-input"

// fingerprint stays the same from run to run, and differs between two findings of one run.
func fingerprint(f *diagnose.Finding) string {
	parts := append([]string{string(f.Check), f.Context, f.RoleARN}, f.ServiceAccounts...)
	// The message names the workload. Those about a quota have a count that moves.
	if f.Check != diagnose.TrustSize && f.Check != diagnose.ProviderQuota {
		parts = append(parts, f.Message, f.Expected.Value, f.Found.Value)
	}
	if f.RoleARN == "" && len(f.ServiceAccounts) == 0 {
		parts = append(parts, f.Origin.File)
	}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return hex.EncodeToString(sum[:16])
}

func inFile(origin facts.Origin) bool { return origin.File != "" && origin.File != facts.Stdin }

func (s SARIF) result(f *diagnose.Finding) sarifResult {
	lines := []string{f.Message}
	for _, side := range []diagnose.LabelledValue{f.Expected, f.Found} {
		if side.Label != "" {
			lines = append(lines, side.Label+": "+side.Value)
		}
	}
	lines = append(append(lines, f.Notes[:min(len(f.Notes), mostListed)]...), f.Help)
	for i := range lines {
		lines[i] = sarifEscaper.Replace(Plain(lines[i]))
	}
	sum := fingerprint(f)
	result := sarifResult{
		RuleID: f.Check, RuleIndex: slices.Index(diagnose.CheckIDs(), string(f.Check)), Level: f.Severity,
		Message: sarifText{strings.Join(lines, "\n")}, Fingerprints: map[string]string{"irsactl/v1": sum, "primaryLocationLineHash": sum},
	}
	edit, other := f.Origin, f.Related
	if !inFile(edit) && inFile(other) {
		edit, other = other, edit
	}
	location := s.location(edit, f)
	if !inFile(edit) {
		location.Physical = s.location(facts.Origin{File: cmp.Or(s.Anchor, noFile)}, f).Physical
	}
	result.Locations = []sarifLocation{location}
	if inFile(other) {
		related := s.location(other, f)
		related.Message = sarifText{"the other end of the chain"}
		result.Related = []sarifLocation{related}
	}
	return result
}

func (s SARIF) location(origin facts.Origin, f *diagnose.Finding) sarifLocation {
	var location sarifLocation
	if inFile(origin) {
		location.Physical = &sarifPhysical{}
		location.Physical.Artifact.URI, location.Physical.Region.StartLine = (&url.URL{Path: s.Relative(origin.File)}).String(), max(1, origin.Line)
	}
	if !inFile(origin) || origin.Address != "" {
		location.Logical = []sarifLogical{{cmp.Or(origin.Address, abbreviate(f.ServiceAccounts), f.RoleARN, string(f.Check)), "resource"}}
	}
	return location
}
