package report

import (
	"cmp"
	"slices"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

// binding is one place in a file that gives a ServiceAccount a role, with the environments that have it.
type binding struct {
	account, role string
	origin        facts.Origin
	verdict       finding.Verdict
	contexts      []string
}

func (p *Printer) whereBound(b binding) string {
	if len(b.contexts) == 0 || len(b.contexts) == 1 && isEvident(b.contexts[0], b.origin.File) {
		return b.origin.String()
	}
	return b.origin.String() + ", in " + p.contexts(b.contexts)
}

func awaitsAccount(r *finding.Report) bool {
	return (r.LacksIAM || isRepository(r)) && slices.ContainsFunc(r.Unchecked, func(u finding.Unchecked) bool { return u.NotGiven })
}

// listedBindings returns the bindings of a repository, or of files with no IAM in them, worst first.
func listedBindings(r *finding.Report) []binding {
	if !isRepository(r) && !awaitsAccount(r) {
		return nil
	}
	type place struct {
		account, role string
		origin        facts.Origin
	}
	var bindings []binding
	at := map[place]int{}
	for i := range r.Identities {
		identity := &r.Identities[i]
		if identity.Origin.File == "" {
			continue
		}
		key := place{identity.Key().String(), cmp.Or(identity.TargetRoleARN, identity.RoleARN, "no role seen"), identity.Origin}
		if _, seen := at[key]; !seen {
			at[key], bindings = len(bindings), append(bindings, binding{key.account, key.role, key.origin, finding.OK, nil})
		}
		b := &bindings[at[key]]
		b.verdict = finding.Worse(b.verdict, identity.Verdict)
		if identity.Context != "" {
			b.contexts = append(b.contexts, identity.Context)
		}
	}
	slices.SortStableFunc(bindings, func(a, b binding) int {
		return cmp.Or(rank(a.verdict)-rank(b.verdict), cmp.Compare(a.account, b.account))
	})
	return bindings
}

func (p *Printer) bindings(r *finding.Report) {
	bindings := listedBindings(r)
	if len(bindings) == 0 {
		return
	}
	p.heading("Bindings")
	shown := p.shown(len(bindings), mostBindings)
	if shown < len(bindings) {
		bindings = variedFirst(bindings, func(b binding) string { return string(b.verdict) + b.account })
		slices.SortStableFunc(bindings, func(a, b binding) int { return rank(a.verdict) - rank(b.verdict) })
	}
	for _, b := range bindings[:shown] {
		m := verdictMarks[b.verdict]
		p.labelled(m.style, "  "+m.glyph+" ", 6, b.account+" -> "+b.role)
		p.labelled(unstyled, "      ", 6, p.whereBound(b))
	}
	if shown < len(bindings) {
		p.hanging("  ", "and "+finding.Count(len(bindings)-shown, "more binding")+"; --all lists them")
	}
}

// nextStep names what would settle the verdicts on a repository, or on files with no IAM in them. It may be "".
func nextStep(r *finding.Report) string {
	if !awaitsAccount(r) || !r.Summary.InDoubt() {
		return ""
	}
	step := "The IAM roles are not in the input. To settle the rest, add --live"
	if isRepository(r) {
		step = "The rest is in the cluster and its account. To settle an environment, pick it with --context and add --live"
	}
	step += ", or -f with a snapshot or a Terraform plan."
	if slices.ContainsFunc(r.Identities, func(i finding.Identity) bool { return facts.HasPlaceholder(i.RoleARN) }) {
		step += " --var NAME=VALUE fills each " + facts.Placeholder("NAME") + "."
	}
	return step
}

// beyondNextStep leaves out the entries for which the next step speaks.
func (p *Printer) beyondNextStep(r *finding.Report) []finding.Unchecked {
	if p.All || nextStep(r) == "" {
		return r.Unchecked
	}
	return slices.DeleteFunc(slices.Clone(r.Unchecked), func(u finding.Unchecked) bool { return u.NotGiven })
}
