package cli

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/irsactl/irsactl/internal/collect/kube"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
	"github.com/irsactl/irsactl/internal/report"
	"github.com/irsactl/irsactl/internal/sets"
)

// completionTimeout is as long as anyone waits after pressing Tab.
const completionTimeout = 3 * time.Second

func completeFlag(cmd *cobra.Command, flag string, candidates func(prefix string) []string) {
	// This fails only for a flag that does not exist, which the tests would show.
	_ = cmd.RegisterFlagCompletionFunc(flag, func(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		return startingWith(prefix, candidates(prefix)), cobra.ShellCompDirectiveNoFileComp
	})
}

func startingWith(prefix string, candidates []string) []string {
	return slices.DeleteFunc(slices.Clone(candidates), func(c string) bool { return !strings.HasPrefix(c, prefix) || report.Plain(c) != c })
}

func (a *app) completeContexts(string) []string {
	contexts, _ := kube.Contexts(a.kubeconfig)
	return contexts
}

// completeNames returns the names of a kind's objects, each after a prefix.
func (a *app) completeNames(kind facts.Ref, prefix string) []string {
	from := a.sources
	// Completion parses the flags twice, so a repeatable one has its value twice.
	from.contexts = slices.Compact(slices.Clone(from.contexts))
	name, _ := onlyContext(from.contexts)
	client, err := kube.Connect(a.kubeconfig, name)
	if err != nil {
		return nil
	}
	namespace := cmp.Or(a.namespace, client.Namespace)
	if a.allNamespaces {
		namespace = ""
	}
	ctx, cancel := context.WithTimeout(a.interrupted, completionTimeout)
	defer cancel()
	names := client.NamesOf(ctx, kind, namespace)
	for i := range names {
		names[i] = prefix + names[i]
	}
	return names
}

func (a *app) completeTargets(_ *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
	spelling, _, hasKind := strings.Cut(prefix, "/")
	target, known := knownTarget(spelling + "/name")
	switch {
	case !hasKind:
		spellings := []string{"cronjob/", "deploy/", "ds/", "job/", "pod/", "role/", "sa/", "sts/"}
		for _, row := range kinds.All {
			if prefix != "" && !row.IsBuiltIn() {
				spellings = append(spellings, strings.ToLower(row.Name)+"/")
			}
		}
		return startingWith(prefix, sets.Sorted(spellings)), cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
	case !known || target.Kind == facts.RoleKind && target.Group == "":
		return nil, cobra.ShellCompDirectiveNoFileComp
	default:
		return startingWith(prefix, a.completeNames(target, spelling+"/")), cobra.ShellCompDirectiveNoFileComp
	}
}
