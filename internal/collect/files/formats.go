package files

import (
	"strings"

	"github.com/irsactl/irsactl/internal/collect/awscli"
	"github.com/irsactl/irsactl/internal/collect/cloudformation"
	"github.com/irsactl/irsactl/internal/collect/cloudtrail"
	"github.com/irsactl/irsactl/internal/collect/declared"
	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/eksctl"
	"github.com/irsactl/irsactl/internal/collect/gitops"
	"github.com/irsactl/irsactl/internal/collect/given"
	"github.com/irsactl/irsactl/internal/collect/manifest"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/collect/terraform"
)

// Format is a sort of document that -f reads.
type Format struct {
	// Name is how the list of what -f reads calls it.
	Name       string
	Recognises func(document.Object) bool
	Read       func(document.Object) (merge.Source, error)
	// Waits, if it is set, picks the documents that need other files. Finish reads them, in
	// place of Read, once all files are in.
	Waits  func(document.Object) bool
	Finish func([]document.Object, *given.Files) ([]merge.Source, error)
	// Consults, if it is set, picks documents of later formats that Finish gets too.
	Consults func(document.Object) bool
	// TakesUnused marks a format whose Finish reads the files that no other document uses, and so runs again after the others.
	TakesUnused bool
	// FillsVars marks a format that takes manifests with their ${NAME} as written.
	FillsVars bool
	// Keys mark a file in a folder as meant for this format, even if it does not
	// parse: it has every key of some row. They are in lower case.
	Keys [][]string
	// SpeaksFor are the unreadable files, in and below its folder, that it is made of.
	SpeaksFor []document.Cause
}

// Options is what the flags add to the files.
type Options struct {
	// Namespace is that of the objects which name none. It may be empty.
	Namespace string
	// Vars are the values of ${NAME}.
	Vars map[string]string
}

// formats lists them in the order in which they are tried.
func formats(options Options) []Format {
	manifests := manifest.Reader{Namespace: options.Namespace}
	resources := declared.Reader{Manifests: manifests}
	releases, always := gitops.Reader{Namespace: options.Namespace, Vars: options.Vars}, func(document.Object) bool { return true }
	return filling(options.Vars, []Format{
		{
			Name: "Flux and Argo CD releases", Recognises: gitops.Recognises,
			Waits: always, Consults: gitops.HoldsValues, Finish: releases.Finish, FillsVars: true,
		},
		{Name: "eksctl's ClusterConfig", Recognises: eksctl.Recognises, Read: eksctl.Read},
		{
			Name: "ACK's and Crossplane's resources", Recognises: declared.Recognises, Read: manifests.Read,
			Waits: resources.Waits, Finish: resources.Finish,
		},
		{Name: "manifests, `kubectl get -o json|yaml`", Recognises: manifest.Recognises, Read: manifests.Read, Keys: manifest.Keys},
		{Name: "the AWS CLI's JSON or YAML", Recognises: awscli.Recognises, Read: awscli.Read, Keys: awscli.Keys},
		{
			Name: "`terraform show -json`", Recognises: terraform.Recognises, Read: terraform.Read, Keys: terraform.Keys,
			Waits: terraform.IsShown, Finish: terraform.Finish, SpeaksFor: terraform.SpeaksFor,
		},
		{
			Name: "CloudFormation templates", Recognises: cloudformation.Recognises, Read: cloudformation.Read, Keys: cloudformation.Keys,
			Waits: cloudformation.Waits, Finish: cloudformation.Reader{Vars: options.Vars}.Finish, FillsVars: true,
		},
		{Name: "CloudTrail records", Recognises: cloudtrail.Recognises, Read: cloudtrail.Read, Keys: cloudtrail.Keys},
		{Name: "snapshots", Recognises: isSnapshot, Read: readSnapshot, Keys: snapshotKeys},
		{Name: "a chart's values", Recognises: gitops.IsChartValues, Waits: always, Finish: releases.FinishCharts, FillsVars: true, TakesUnused: true},
	})
}

// readable is the hint for a file of no known format.
func readable() string {
	var names []string
	for _, format := range formats(Options{}) {
		names = append(names, format.Name)
	}
	last := len(names) - 1
	return "-f reads " + strings.Join(names[:last], ", ") + " and " + names[last]
}

// hasFormatKeys reports whether text, which need not parse, was meant as input.
func hasFormatKeys(text []byte) bool {
	var rows [][]string
	for _, format := range formats(Options{}) {
		rows = append(rows, format.Keys...)
	}
	return hasKeys(text, rows)
}
