package report

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"net/url"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

type sarifText struct {
	Text string `json:"text"`
}

type sarifRule struct {
	ID            finding.CheckID `json:"id"`
	Short         sarifText       `json:"shortDescription"`
	Full          sarifText       `json:"fullDescription"`
	Help          sarifText       `json:"help"`
	Configuration struct {
		Level finding.Severity `json:"level"`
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
	RuleID       finding.CheckID   `json:"ruleId"`
	RuleIndex    int               `json:"ruleIndex"`
	Level        finding.Severity  `json:"level"`
	Message      sarifText         `json:"message"`
	Locations    []sarifLocation   `json:"locations"`
	Related      []sarifLocation   `json:"relatedLocations,omitempty"`
	Fingerprints map[string]string `json:"partialFingerprints"`
}

type sarifNotification struct {
	Level   finding.Severity `json:"level"`
	Message sarifText        `json:"message"`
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
func (s SARIF) Write(w io.Writer, r *finding.Report) error {
	var run sarifRun
	run.Tool.Driver.Name, run.Tool.Driver.Version = "irsactl", s.Version
	for _, check := range finding.Checks {
		rule := sarifRule{ID: check.ID, Short: sarifText{check.Summary}, Full: sarifText{check.Why}, Help: sarifText{check.Why + "\n\n" + check.Fix}}
		rule.Configuration.Level = check.Severity
		run.Tool.Driver.Rules = append(run.Tool.Driver.Rules, rule)
	}
	for i := range r.Findings {
		run.Results = append(run.Results, s.result(&r.Findings[i]))
	}
	invocation := sarifInvocation{Successful: !r.Summary.Incomplete}
	if r.Config != "" {
		invocation.Notifications = []sarifNotification{{finding.Note, sarifText{sarifEscaper.Replace(Plain(configLine(r.Config)))}}}
	}
	for _, u := range r.Unchecked {
		level := finding.Note
		if u.NotJudged {
			level = finding.Warning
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
func fingerprint(fault *finding.Finding) string {
	parts := append([]string{string(fault.Check), fault.Context, fault.RoleARN}, fault.ServiceAccounts...)
	// The message names the workload. Those about a quota have a count that moves.
	if fault.Check != finding.TrustSize && fault.Check != finding.ProviderQuota {
		parts = append(parts, fault.Message, fault.Expected.Value, fault.Found.Value)
	}
	if fault.RoleARN == "" && len(fault.ServiceAccounts) == 0 {
		parts = append(parts, fault.Origin.File)
	}
	sum := sha256.Sum256([]byte(strings.Join(parts, "\n")))
	return hex.EncodeToString(sum[:16])
}

func inFile(origin facts.Origin) bool { return origin.File != "" && origin.File != facts.Stdin }

func (s SARIF) result(fault *finding.Finding) sarifResult {
	lines := []string{fault.Message}
	for _, side := range []finding.LabelledValue{fault.Expected, fault.Found} {
		if side.Label != "" {
			lines = append(lines, side.Label+": "+side.Value)
		}
	}
	if fault.Origin.Template != "" {
		lines = append(lines, "rendered from "+fault.Origin.Template)
	}
	lines = append(append(lines, fault.Notes[:min(len(fault.Notes), mostListed)]...), fault.Help)
	for i := range lines {
		lines[i] = sarifEscaper.Replace(Plain(lines[i]))
	}
	sum := fingerprint(fault)
	result := sarifResult{
		RuleID: fault.Check, RuleIndex: slices.Index(finding.CheckIDs(), string(fault.Check)), Level: fault.Severity,
		Message: sarifText{strings.Join(lines, "\n")}, Fingerprints: map[string]string{"irsactl/v1": sum, "primaryLocationLineHash": sum},
	}
	edit, other := inTemplate(fault.Origin), inTemplate(fault.Related)
	if !inFile(edit) && inFile(other) {
		edit, other = other, edit
	}
	location := s.location(edit, fault)
	if !inFile(edit) {
		location.Physical = s.location(facts.Origin{File: cmp.Or(s.Anchor, noFile)}, fault).Physical
	}
	result.Locations = []sarifLocation{location}
	if inFile(other) {
		related := s.location(other, fault)
		related.Message = sarifText{"the other end of the chain"}
		result.Related = []sarifLocation{related}
	}
	if fault.Origin.TemplateFile != "" && inFile(fault.Origin) {
		rendered := s.location(fault.Origin, fault)
		rendered.Message = sarifText{"as Helm rendered it"}
		result.Related = append(result.Related, rendered)
	}
	return result
}

// inTemplate moves a place to the template that Helm rendered, where no line is known.
func inTemplate(origin facts.Origin) facts.Origin {
	if origin.TemplateFile == "" {
		return origin
	}
	return facts.Origin{File: origin.TemplateFile}
}

func (s SARIF) location(origin facts.Origin, fault *finding.Finding) sarifLocation {
	var location sarifLocation
	if inFile(origin) {
		location.Physical = &sarifPhysical{}
		location.Physical.Artifact.URI, location.Physical.Region.StartLine = (&url.URL{Path: s.Relative(origin.File)}).String(), max(1, origin.Line)
	}
	if !inFile(origin) || origin.Address != "" {
		location.Logical = []sarifLogical{{cmp.Or(origin.Address, abbreviate(fault.ServiceAccounts), fault.RoleARN, string(fault.Check)), "resource"}}
	}
	return location
}
