package manifest

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
	"github.com/irsactl/irsactl/internal/kinds"
)

var fieldsRead = []string{
	"apiVersion", "kind", "metadata", "name", "namespace", "labels", "annotations", "spec", "template", "jobTemplate", "serviceAccountName",
	"nodeSelector", "containers", "initContainers", "env", "envFrom", "value", "valueFrom", "volumeMounts", "mountPath", "volumes",
	"projected", "sources", "serviceAccountToken", "audience", "path",
}

// checkManifest refuses what would be misread: a template that happens to be
// valid YAML, and a field that Kubernetes would drop.
func (o *kubeObject) checkManifest() error {
	for _, text := range []string{o.meta.Name, o.meta.Namespace, o.meta.Annotations[facts.RoleAnnotation]} {
		if strings.Contains(text, "{{") {
			return document.Unusable(o.Start, document.Template)
		}
	}
	return cmp.Or(o.checkLetterCase(), o.checkAnnotationsKept(), o.checkAccountNameKept())
}

// firstFault checks each member, and looks inside those that enter allows.
func firstFault(d document.Object, enter func(name string) bool, check func(name string, v document.Value) error) error {
	var err error
	var visit func(name string, v document.Value)
	visit = func(name string, v document.Value) {
		if err != nil {
			return
		}
		if err = check(name, v); err == nil && (v.Is('{') || v.Is('[')) && enter(name) {
			v.Children(visit)
		}
	}
	for _, member := range d.Order {
		visit(member.Name, member.Value)
	}
	return err
}

func (o *kubeObject) checkLetterCase() error {
	enter := func(name string) bool {
		return name == "" || slices.Contains(fieldsRead, name) && name != "labels" && name != "annotations" && name != "nodeSelector"
	}
	return firstFault(o.Object, enter, func(name string, v document.Value) error {
		if at := slices.IndexFunc(fieldsRead, func(field string) bool { return strings.EqualFold(field, name) }); at >= 0 && fieldsRead[at] != name {
			return v.Fault(fmt.Sprintf("the field %q must be spelt %q: Kubernetes minds the letter case", name, fieldsRead[at]))
		}
		return nil
	})
}

// checkAnnotationsKept is for ServiceAccounts alone. An operator may take the
// annotations of the one that it generates from anywhere in its resource.
func (o *kubeObject) checkAnnotationsKept() error {
	if o.kind.Name != facts.ServiceAccountKind {
		return nil
	}
	meta := o.Members["metadata"].Members()
	// A label gets a finding of its own.
	annotations, labels := meta["annotations"].Members(), meta["labels"].Members()
	return o.refuseDropped("metadata.annotations", func(string) bool { return true }, func(name string) bool {
		return facts.IsWebhookAnnotation(name) && annotations[name].Text() == "" && labels[name].Text() == ""
	})
}

// podSpecPath leads from a workload's spec to that of its pods. It returns false
// for a kind that has none, or has other ways to name their ServiceAccount.
func podSpecPath(kind kinds.Kind) ([]string, bool) {
	if kind.Category == kinds.BuiltInWorkload {
		switch kind.Name {
		case facts.PodKind:
			return nil, true
		case facts.CronJob:
			return []string{"jobTemplate", "spec", "template", "spec"}, true
		}
		return []string{"template", "spec"}, true
	}
	if len(kind.Parts) != 1 || len(kind.Parts[0].Templates) != 1 || len(kind.Parts[0].ServiceAccounts) > 0 {
		return nil, false
	}
	template, inSpec := strings.CutPrefix(kind.Parts[0].Templates[0], "spec.")
	return append(strings.Split(template, "."), "spec"), inSpec
}

func (o *kubeObject) checkAccountNameKept() error {
	path, hasOne := podSpecPath(o.kind)
	if !hasOne {
		return nil
	}
	pod := o.Members["spec"].Get(path...).Members()
	if pod["serviceAccountName"].Text() != "" || pod["serviceAccount"].Text() != "" {
		return nil
	}
	// Other members can be free-form maps, in which any key is in order.
	fixed := append([]string{"", "metadata", "spec", "jobTemplate", "template", "containers", "initContainers"}, path...)
	return o.refuseDropped(strings.Join(append([]string{"spec"}, path...), "."),
		func(name string) bool { return slices.Contains(fixed, name) },
		func(name string) bool { return name == "serviceAccountName" })
}

// refuseDropped looks for a field that has a value, and is not in effect at its home.
func (o *kubeObject) refuseDropped(home string, enter, dropped func(name string) bool) error {
	return firstFault(o.Object, enter, func(name string, v document.Value) error {
		if !dropped(name) || v.Text() == "" {
			return nil
		}
		return hint.With(v.Fault(fmt.Sprintf("Kubernetes would drop this %s; it belongs under %s", name, home)),
			"check its indentation, and that no key above it is misspelt or given twice")
	})
}

// checkSeparated refuses two objects that run into one, of which the first would be lost.
func checkSeparated(d document.Object) error {
	seen := map[string]bool{}
	for _, member := range d.Order {
		if seen[member.Name] && slices.Contains([]string{"apiVersion", "kind", "metadata", "spec"}, member.Name) {
			return hint.With(member.Fault(member.Name+" is given twice, so the first is lost"), "put a line of --- between two objects")
		}
		seen[member.Name] = true
	}
	return nil
}
