// Package demo is an example cluster, in the files that a user would have.
package demo

import (
	"embed"
	"slices"
	"strings"
	"time"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/recognise"
)

// Cluster is read by the same reader as -f.
//
//go:embed *.yaml
var Cluster embed.FS

//go:embed search-0.log
var searchLog string

// AddLog adds what a live run would learn from the log of the pod shop/search-0.
func AddLog(snapshot *facts.Snapshot) {
	about := facts.Evidence{
		Source: facts.FromLog, Namespace: "shop", Object: facts.Ref{Kind: "Pod", Name: "search-0"}, Container: "app",
		Origin: facts.Origin{File: "search-0.log"},
	}
	// Reading a string cannot fail.
	found, _ := recognise.Log(strings.NewReader(searchLog), about, time.Time{})
	snapshot.Evidence = slices.Concat(snapshot.Evidence, found)
	snapshot.Coverage = append(slices.Clip(snapshot.Coverage), facts.Coverage{Kind: facts.KindLogs, Namespace: about.Namespace, Name: about.Object.Name})
}
