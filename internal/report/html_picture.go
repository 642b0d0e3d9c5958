package report

import (
	"fmt"
	"strings"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

// A picture has a row for each route, so no two arrows cross. The measures are in pixels.
const (
	pictureWidth = 1000
	boxHeight    = 48
	rowHeight    = 60
	sourceWidth  = 260
	targetWidth  = 240
	arrowLength  = 40
	// joinLength is the room in which the rows bend towards the role.
	joinLength = 70
	// letterWidth is that of the boxes' monospaced font, rounded up, and boxPadding is on each side of it.
	letterWidth = 8
	boxPadding  = 12
	mostRows    = 6
)

type picture struct {
	Width, Height int
	Label         pageText
	Boxes         []box
	Arrows        []arrow
}

type box struct {
	Kind                string
	X, Y, Width, Height int
	// Name and Detail are cut to fit, and Whole is for the tooltip.
	Name, Detail, Whole pageText
}

type arrow struct {
	Line, Head string
	Uncertain  bool
	// MarkX and MarkY place the question mark of an uncertain one.
	MarkX, MarkY int
}

func draw(role *privilegedRole) picture {
	rows := min(len(role.Routes), mostRows)
	arn := string(role.ARN)
	p := picture{Width: pictureWidth, Height: rows * rowHeight, Label: pageText(fmt.Sprintf("%s: %s, in reach of %s by %s",
		arn, role.Privilege.Word, finding.Count(len(role.accounts), "service account"), finding.Count(len(role.Routes), "path")))}
	for i, way := range role.Routes[:rows] {
		y := i*rowHeight + rowHeight/2
		if i == mostRows-1 && len(role.Routes) > mostRows {
			p.addRest(y, role.Routes[i:])
		} else {
			p.addRoute(y, way)
		}
	}
	detail := string(role.Privilege.Word) + " in " + facts.AccountOf(arn).ID()
	p.addBox("target", pictureWidth-targetWidth-1, p.Height/2, targetWidth, facts.RoleName(arn), detail, arn)
	return p
}

func (p *picture) addRoute(y int, way *route) {
	name, detail := way.accounts[0], "service account"
	if len(way.accounts) > 1 {
		name, detail = finding.Count(len(way.accounts), "service account"), sampleOf(way.accounts)
	}
	if way.Context != "" {
		detail = "in " + string(way.Context)
	}
	p.addBox("source", 1, y, sourceWidth, name, detail, abbreviate(way.accounts))
	x := 1 + sourceWidth
	// The first hop has a box, and all the later ones share another.
	boxes := min(len(way.path), 2)
	for i := range boxes {
		size := (pictureWidth-sourceWidth-targetWidth-joinLength)/boxes - arrowLength
		name, detail, whole := facts.RoleName(way.path[i]), "role in "+facts.AccountOf(way.path[i]).ID(), way.path[i]
		if later := way.path[i:]; i == 1 && len(later) > 1 {
			name, detail, whole = finding.Count(len(later), "more role"), hopNames(later), strings.Join(later, " → ")
		}
		p.addArrow(x, y, x+arrowLength, y, way.Privilege.Uncertain)
		p.addBox("hop", x+arrowLength, y, size, name, detail, whole)
		x += arrowLength + size
	}
	p.addArrow(x, y, pictureWidth-targetWidth-1, p.Height/2, way.Privilege.Uncertain)
}

// sampleOf names two ServiceAccounts, and counts the namespaces of more.
func sampleOf(accounts []string) string {
	if len(accounts) == 2 {
		return abbreviate(accounts)
	}
	namespaces, namespace := map[string]bool{}, ""
	for _, account := range accounts {
		namespace, _, _ = strings.Cut(account, "/")
		namespaces[namespace] = true
	}
	if len(namespaces) == 1 {
		return "in namespace " + namespace
	}
	return "in " + finding.Count(len(namespaces), "namespace")
}

// addRest gives one row to the routes that have none of their own.
func (p *picture) addRest(y int, rest []*route) {
	uncertain := true
	for _, way := range rest {
		uncertain = uncertain && way.Privilege.Uncertain
	}
	name := finding.Count(len(rest), "more path")
	p.addBox("rest", 1, y, sourceWidth, name, "listed in the table below", name)
	p.addArrow(1+sourceWidth, y, pictureWidth-targetWidth-1, p.Height/2, uncertain)
}

func (p *picture) addBox(kind string, x, middle, size int, name, detail, whole string) {
	letters := (size - 2*boxPadding) / letterWidth
	// The detail's font is a seventh smaller.
	p.Boxes = append(p.Boxes, box{kind, x, middle - boxHeight/2, size, boxHeight, shorten(name, letters), shorten(detail, letters*7/6), pageText(whole)})
}

// addArrow runs level, and bends only in its last stretch.
func (p *picture) addArrow(fromX, fromY, toX, toY int, uncertain bool) {
	const head = 8
	bend, neck := max(fromX, toX-joinLength), toX-head
	middle := (bend + neck) / 2
	p.Arrows = append(p.Arrows, arrow{
		Line:      fmt.Sprintf("M%d %dH%dC%d %d %d %d %d %d", fromX, fromY, bend, middle, fromY, middle, toY, neck, toY),
		Head:      fmt.Sprintf("M%d %dl-%d -4v8z", toX, toY, head),
		Uncertain: uncertain, MarkX: fromX + 12, MarkY: fromY - 6,
	})
}

// shorten cuts out the middle, since generated names differ at the end.
func shorten(text string, most int) pageText {
	letters := []rune(Plain(text))
	if len(letters) <= most {
		return pageText(letters)
	}
	return pageText(string(letters[:most/2]) + "…" + string(letters[len(letters)-(most-1)/2:]))
}
