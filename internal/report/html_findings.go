package report

import (
	"cmp"

	"github.com/irsactl/irsactl/internal/finding"
)

// accountKey names a ServiceAccount, as NAMESPACE/NAME, within a fleet.
type accountKey struct{ context, name string }

type pageFinding struct {
	Number                           int
	Tone                             string
	Severity                         finding.Severity
	Check                            finding.CheckID
	Message, Place, Role, Help       pageText
	Sides                            []comparedValue
	ServiceAccounts, Resources, Pods nameList
	Seen, Notes, Commands            []pageText
	Chains                           []pageChain
	// MoreChains counts those that are left out.
	MoreChains int
}

// comparedValue is one half of a comparison, cut around what the other half lacks.
type comparedValue struct {
	Label, Head, Differs, Tail pageText
	Tone                       string
}

type pageChain struct {
	Account, Start pageText
	StartLabel     string
	Links          []pageLink
}

type pageLink struct {
	State        badge
	Name, Detail pageText
}

// checkCount is a line of the index of findings.
type checkCount struct {
	Check         finding.CheckID
	Severity      finding.Severity
	Tone, Summary string
	First, Count  int
}

// countChecks takes sorted findings. So few that they fit a screen need no index.
func countChecks(findings []finding.Finding) []checkCount {
	if len(findings) <= mostListed {
		return nil
	}
	var counts []checkCount
	for i := range findings {
		fault := &findings[i]
		if i == 0 || fault.Check != findings[i-1].Check || fault.Severity != findings[i-1].Severity {
			check, _ := finding.CheckByID(fault.Check)
			counts = append(counts, checkCount{Check: fault.Check, Severity: fault.Severity, Tone: tones[severityStyles[fault.Severity]], Summary: check.Summary, First: i + 1})
		}
		counts[len(counts)-1].Count++
	}
	return counts
}

func pageFindings(r *finding.Report) []pageFinding {
	identities := map[accountKey]*finding.Identity{}
	for i := range r.Identities {
		identity := &r.Identities[i]
		identities[accountKey{identity.Context, identity.Key().String()}] = identity
	}
	all := make([]pageFinding, len(r.Findings))
	for i := range r.Findings {
		fault := &r.Findings[i]
		all[i] = pageFinding{
			Number: i + 1, Tone: tones[severityStyles[fault.Severity]], Severity: fault.Severity, Check: fault.Check,
			Message: pageText(fault.Message), Place: pageText(place(fault)), Role: pageText(fault.RoleARN), Help: pageText(fault.Help),
			Sides:           comparedValues(fault.Expected, fault.Found),
			ServiceAccounts: foldNames(fault.ServiceAccounts), Resources: foldNames(fault.Resources), Pods: foldNames(fault.Pods),
			Notes: pageTexts(fault.Notes), Commands: pageTexts(fault.Commands),
		}
		for _, seen := range fault.Evidence {
			all[i].Seen = append(all[i].Seen, pageText(seen.Said))
		}
		for _, account := range fault.ServiceAccounts {
			if identity := identities[accountKey{fault.Context, account}]; identity != nil {
				all[i].addChains(fault, identity)
			}
		}
	}
	return all
}

// addChains adds the chains that an error may have broken, or that lead to the role of a lesser finding.
func (f *pageFinding) addChains(fault *finding.Finding, identity *finding.Identity) {
	for _, path := range identity.Chains {
		concerned := fault.RoleARN == "" || fault.RoleARN == path.RoleARN || fault.RoleARN == identity.TargetRoleARN
		if fault.Severity == finding.Error {
			concerned = path.Verdict != finding.OK
		}
		if concerned && len(f.Chains) < mostListed {
			f.Chains = append(f.Chains, newPageChain(identity, path))
		} else if concerned {
			f.MoreChains++
		}
	}
}

func newPageChain(identity *finding.Identity, path finding.Chain) pageChain {
	label, start := startOf(path)
	drawn := pageChain{Account: pageText(identity.Key().String()), StartLabel: label, Start: pageText(start)}
	for _, link := range path.Links {
		drawn.Links = append(drawn.Links, pageLink{verdictBadge(link.Verdict), pageText(link.Name), pageText(cmp.Or(link.Detail, "not reached"))})
	}
	return drawn
}

func comparedValues(expected, found finding.LabelledValue) []comparedValue {
	if expected.Label == "" && found.Label == "" {
		return nil
	}
	if expected.Label == "" || found.Label == "" {
		return []comparedValue{{Label: pageText(expected.Label + found.Label), Head: pageText(expected.Value + found.Value)}}
	}
	a, b, start, end := align(expected, found)
	cut := func(label string, value []rune, tone string) comparedValue {
		tail := len(value) - end
		return comparedValue{pageText(label), pageText(value[:start]), pageText(value[start:tail]), pageText(value[tail:]), tone}
	}
	return []comparedValue{cut(expected.Label, a, "good"), cut(found.Label, b, "bad")}
}
