package custom

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/irsactl/irsactl/internal/collect/convert"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

// mostParts bounds the facts that one object can grow into.
const mostParts = 1000

// workloadReader gathers the sorts of pod of one custom workload.
type workloadReader struct {
	*object
	meta      metav1.ObjectMeta
	workloads []facts.Workload
	accounts  []facts.ServiceAccount
}

func readWorkload(o *object, into *facts.Snapshot) {
	metadata := o.root.key("metadata")
	w := workloadReader{object: o, meta: labelsAndAnnotations(metadata)}
	w.meta.Namespace, w.meta.Name = o.Namespace, o.Name
	w.meta.OwnerReferences = decode[[]metav1.OwnerReference](metadata.key("ownerReferences"))
	if o.kind.TemplateRef != "" && o.root.get(o.kind.TemplateRef).present() {
		workload := w.withoutPods()
		workload.TemplateFrom = workloadRef(o.root.get(o.kind.TemplateRef))
		w.workloads = append(w.workloads, workload)
	} else {
		for _, part := range o.kind.Parts {
			w.readParts(part)
		}
	}
	if len(w.workloads) == 0 {
		o.flaw = cmp.Or(o.flaw, "it describes no pods of its own")
	}
	if o.flaw != "" {
		flawed := w.withoutPods()
		flawed.Flaw = o.flaw
		into.Workloads = append(into.Workloads, flawed)
		return
	}
	into.Workloads = append(into.Workloads, w.workloads...)
	into.ServiceAccounts = append(into.ServiceAccounts, w.accounts...)
}

// workloadRef reads a reference whose kind is Deployment unless it says otherwise.
func workloadRef(ref value) facts.Ref {
	return convert.RefOf(ref.key("apiVersion").text(), cmp.Or(ref.key("kind").text(), facts.Deployment), ref.key("name").required())
}

func (w *workloadReader) convert(template *corev1.PodTemplateSpec) facts.Workload {
	workload, _ := convert.Workload(w.kind.Name, &w.meta, template, w.origin)
	workload.Group = w.kind.Group
	workload.Proposed = w.proposed
	workload.NameGenerated = !w.root.get("metadata.name").present()
	workload.Finished = w.kind.FinishedAt != "" && w.root.get(w.kind.FinishedAt).present()
	if w.kind.Restart != kinds.NoRestart {
		workload.RolloutHold = convert.RolloutHold(w.spec().key("paused").isTrue(), "", 0)
	}
	return workload
}

func (w *workloadReader) withoutPods() facts.Workload {
	workload := w.convert(&corev1.PodTemplateSpec{})
	workload.Template = facts.PodSpec{}
	return workload
}

func (w *workloadReader) readParts(part kinds.Part) {
	list, isList := strings.CutSuffix(part.Block, "[]")
	switch {
	case isList:
		for i, block := range w.root.get(list).items() {
			if len(w.workloads) >= mostParts {
				w.root.get(list).mustBe("shorter than " + strconv.Itoa(mostParts))
				return
			}
			w.readPart(part, cmp.Or(w.at(block, part.NameField).text(), part.Name+"-"+strconv.Itoa(i)), block)
		}
	case part.Block == "":
		w.readPart(part, part.Name, w.root)
	case w.root.get(part.Block).present():
		w.readPart(part, part.Name, w.root.get(part.Block))
	}
}

// at follows a path of the table.
func (w *workloadReader) at(block value, path string) value {
	if within, relative := strings.CutPrefix(path, "."); relative {
		return block.get(within)
	}
	return w.root.get(path)
}

func (w *workloadReader) readPart(part kinds.Part, name string, block value) {
	var template corev1.PodTemplateSpec
	containerName := cmp.Or(name, strings.ToLower(w.kind.Name))
	for _, path := range part.Templates {
		written := w.at(block, path)
		if !written.present() && len(part.ServiceAccounts) == 0 {
			written.mustBe("set")
		}
		layTemplate(&template, written, containerName)
	}
	if len(template.Spec.Containers) == 0 {
		template.Spec.Containers = []corev1.Container{{Name: containerName}}
	}
	for _, path := range slices.Backward(part.ServiceAccounts) {
		template.Spec.ServiceAccountName = cmp.Or(w.at(block, path).text(), template.Spec.ServiceAccountName)
	}
	unset := template.Spec.ServiceAccountName == ""
	if unset && part.Override {
		return
	}
	workload := w.convert(&template)
	workload.Part = name
	// The resource's own misplaced annotation is one fault, however many parts it has.
	if len(w.workloads) > 0 {
		workload.Strays = nil
	}
	switch {
	case !unset, part.When != "" && !w.root.get(part.When).isTrue():
	case part.Generated != nil:
		w.generate(part.Generated, &workload)
	case part.LeftTo != "":
		workload.Template.ServiceAccount = ""
		workload.Flaw = "it leaves its ServiceAccount to " + part.LeftTo
	}
	w.workloads = append(w.workloads, workload)
}

// generate adds the ServiceAccount that the operator would create, and runs the workload as it.
func (w *workloadReader) generate(generated *kinds.Generated, workload *facts.Workload) {
	meta, origin := metav1.ObjectMeta{Namespace: w.Namespace, Name: w.Name + generated.Suffix}, w.origin
	if generated.Annotations != "" {
		annotations := w.root.get(generated.Annotations)
		meta.Annotations = decode[map[string]string](annotations)
		origin.Line = annotations.key(facts.RoleAnnotation).field().Line
	}
	if generated.Annotations == "metadata.annotations" {
		workload.Strays = slices.DeleteFunc(workload.Strays, func(s facts.Stray) bool { return s.On == "annotation" })
	}
	account := convert.ServiceAccount(&meta, origin)
	account.GeneratedBy = workload.Ref()
	account.Proposed = w.proposed
	w.accounts = append(w.accounts, account)
	workload.Template.ServiceAccount = account.Name
}
