package repair

import (
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

func uncuredOf(fault *finding.Finding, accounts []string, why string) Uncured {
	return Uncured{Check: fault.Check, Message: fault.Message, ServiceAccounts: accounts, Why: why, origin: fault.Origin, clue: fault.Clue()}
}

// takeClues gives each change the clue of the worst finding about its object.
func (p *Plan) takeClues(clues map[facts.Origin]facts.Clue) {
	for i := range p.Changes {
		p.Changes[i].clue = clues[p.Changes[i].origin]
	}
}

// cluesOf returns the clue of the first finding about each object.
func cluesOf(findings []finding.Finding) map[facts.Origin]facts.Clue {
	clues := map[facts.Origin]facts.Clue{}
	for i := len(findings) - 1; i >= 0; i-- {
		clues[findings[i].Origin] = findings[i].Clue()
	}
	return clues
}

// Locate names the place to edit, for each object that was made from Terraform's source or from a chart.
func (p *Plan) Locate(locate facts.Locator) {
	for i := range p.Changes {
		change := &p.Changes[i]
		if place := locate(change.origin, change.clue); place != change.origin {
			change.Source = placeToEdit(place)
		}
	}
	for i := range p.Uncured {
		left := &p.Uncured[i]
		if place := locate(left.origin, left.clue); place != left.origin {
			left.Source = placeToEdit(place)
		}
	}
}

func placeToEdit(place facts.Origin) string {
	switch {
	case place.TemplateFile != "":
		return "the Helm template " + place.TemplateFile + " or its values"
	case place.Template != "":
		return "the Helm template " + place.Template + " or its values"
	}
	return sourceOf(place, "") + ", at " + facts.Origin{File: place.File, Line: place.Line}.String()
}
