package cli

import (
	"slices"
	"strings"
	"sync"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, command := range commands {
		command.GroupID = title
	}
	root.AddCommand(commands...)
}

// cobra keeps template functions for the whole process.
var registerGroupedFlags = sync.OnceFunc(func() { cobra.AddTemplateFunc("groupedFlags", groupedFlags) })

// groupedUsage makes cobra's usage template print the flags in groups.
func groupedUsage(template string) string {
	registerGroupedFlags()
	return strings.Replace(template, "Flags:\n{{.LocalFlags.FlagUsages", "{{groupedFlags .LocalFlags", 1)
}

type flagGroup struct {
	title string
	names []string
}

// flagGroups are of the flags that several commands share. A command's own come before them.
var flagGroups = []flagGroup{
	{"What to examine", []string{"namespace", "all-namespaces", "selector", "all-contexts"}},
	{"Look beyond the chain", []string{"action", "resource", "log", "no-logs", "since", "cloudtrail", "images"}},
	{"Read files", []string{"filename", "var", "live", "demo"}},
	{"Reach the cluster and AWS", []string{"kubeconfig", "context", "cluster", "region", "profile", "timeout", "account", "issuer"}},
	{"Decide the exit code", []string{"fail-on", "allow-unknown", "ignore", "config"}},
}

// helpWidth is the one that the commands' descriptions are written for.
const helpWidth = 80

func groupedFlags(all *pflag.FlagSet) string {
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	own.SortFlags = false
	shared, grouped := "", map[string]bool{}
	for _, group := range flagGroups {
		names := slices.DeleteFunc(slices.Clone(group.names), func(name string) bool { return all.Lookup(name) == nil })
		// One flag is not worth a heading.
		if len(names) < 2 {
			continue
		}
		set := pflag.NewFlagSet("", pflag.ContinueOnError)
		set.SortFlags = false
		for _, name := range names {
			set.AddFlag(all.Lookup(name))
			grouped[name] = true
		}
		shared += "\n" + group.title + ":\n" + set.FlagUsagesWrapped(helpWidth)
	}
	all.VisitAll(func(flag *pflag.Flag) {
		if !grouped[flag.Name] {
			own.AddFlag(flag)
		}
	})
	return "Flags:\n" + own.FlagUsagesWrapped(helpWidth) + shared
}
