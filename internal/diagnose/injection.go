package diagnose

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/irsactl/irsactl/internal/admission"
	"github.com/irsactl/irsactl/internal/facts"
)

// obstacle is a reason why the webhook would not inject a pod.
type obstacle struct {
	certain   bool
	noWebhook bool
	why, help string
}

func (f *Facts) whyNotInjected(namespace string, spec *facts.PodSpec) obstacle {
	if _, listed := f.Covers(facts.Scope{Kind: facts.KindWebhooks}); listed && len(f.Webhooks) == 0 {
		return obstacle{certain: true, noWebhook: true}
	}
	var blocked obstacle
	for i := range f.Webhooks {
		found := f.excludedBy(&f.Webhooks[i], namespace, spec)
		if !found.certain {
			return found
		}
		blocked = found
	}
	if _, labelled := spec.Labels[facts.SkipWebhookLabel]; labelled && len(f.Webhooks) == 0 {
		// Some clusters' webhooks honour the label, and some do not.
		return obstacle{why: "the pod has the label " + facts.SkipWebhookLabel + ", and the webhook's selector was not seen"}
	}
	return blocked
}

func (f *Facts) excludedBy(webhook *facts.Webhook, namespace string, spec *facts.PodSpec) obstacle {
	if term, unmet := admission.Unmet(webhook.ObjectSelector, spec.Labels); unmet {
		return obstacle{
			certain: true,
			why:     "the webhook's objectSelector leaves the pod out, by the label " + term.Key,
			help:    "change that label in the pod template",
		}
	}
	if known := f.namespaces[namespace]; known != nil && len(webhook.NamespaceSelector) > 0 {
		// The API server adds this label to a manifest that lacks it.
		labels := map[string]string{"kubernetes.io/metadata.name": namespace}
		maps.Copy(labels, known.Labels)
		if term, unmet := admission.Unmet(webhook.NamespaceSelector, labels); unmet {
			return obstacle{
				certain: true,
				why:     "the webhook's namespaceSelector leaves the namespace out, by the label " + term.Key,
				help:    "change that label on the namespace, then re-create the pods",
			}
		}
	}
	return obstacle{}
}

// injection judges whether the container has what its binding should give it.
func (w *walk) injection(v variables) {
	s := w.subject
	switch {
	case w.chain.Effective == NoMechanism && v.attempts():
		w.doubts(linkInjection, "which variables a pod gets depends on the binding")
	case w.chain.Effective == NoMechanism:
		w.notInjected(v)
	case w.chain.ByHand:
		w.injected("the pod spec sets the variables itself")
	case w.run.pod == nil:
		if found := w.whyNotInjected(s.key.Namespace, w.spec); found.why != "" && w.run.workload != nil && !found.certain {
			w.doubts(linkInjection, found.why)
		} else {
			w.injected("no pod runs; a new one would get the variables")
		}
	case w.chain.Effective == IRSA && s.bound() && w.differsFromBinding(v.role.Value):
		w.breaks(linkInjection, w.staleRole(v.role.Value))
	case w.chain.Effective == IRSA:
		w.injected("has " + facts.EnvRoleARN + " and a token file")
	default:
		w.injected("has the agent's address and a token file")
	}
}

// injected holds for the pod in hand, which is enough only if no other was missed.
func (w *walk) injected(detail string) {
	if gap := w.podGap(w.subject.key.Namespace); gap != "" {
		w.doubts(linkInjection, "its pods were not all seen: "+gap)
	} else {
		w.holds(linkInjection, detail)
	}
}

func (s *subject) boundRole() string {
	if a := s.association; a != nil {
		return cmp.Or(a.TargetRoleARN, a.RoleARN)
	}
	return s.annotatedRole()
}

func (w *walk) differsFromBinding(role string) bool {
	bound := w.subject.boundRole()
	return role != bound && (facts.IsRoleARN(bound) || facts.IsUnresolved(bound))
}

func (w *walk) staleRole(role string) Finding {
	return w.curedByRecreating(Finding{
		Check:    PodStaleRole,
		Message:  fmt.Sprintf("pods of %s still have an earlier role", w.place()),
		Expected: Side{"binding names", w.subject.boundRole()},
		Found:    Side{"pod has", role},
		RoleARN:  w.subject.boundRole(),
		Notes:    slip(role, w.subject.boundRole()),
	})
}

func (w *walk) outdatedPod() Finding {
	finding := Finding{
		Check:   PodNotInjected,
		Message: fmt.Sprintf("pods of %s predate their association, and the IRSA settings that they have do not work", w.place()),
	}
	if w.subject.association == nil {
		finding.Check = PodStaleRole
		finding.Message = fmt.Sprintf("pods of %s still have a token for an earlier audience, which does not work", w.place())
	}
	return w.curedByRecreating(finding)
}

func (w *walk) curedByRecreating(finding Finding) Finding {
	finding.Pods, finding.Origin = w.podNames(), w.run.origin()
	finding.Help = "re-create the pods; the webhook only acts on new ones, so restarting a container changes nothing"
	finding.Cures = []Cure{{Kind: CureRestart, Workload: w.run.owner, HasRole: w.chain.Effective != NoMechanism}}
	command, ok := w.Recreate(w.subject.key.Namespace, w.run.owner)
	switch {
	case w.run.workload != nil && w.run.workload.RolloutHold != "":
		finding.Help += "; a rollout restart would not replace them all, since " + w.run.workload.RolloutHold
	case ok:
		finding.Commands = []string{command}
	case w.run.owner.Kind != facts.PodKind:
		finding.Help += "; replace one at a time, and wait until its successor is ready"
	}
	return finding
}

func (w *walk) notInjected(v variables) {
	found := w.whyNotInjected(w.subject.key.Namespace, w.spec)
	finding := Finding{
		Check:   PodNotInjected,
		Message: fmt.Sprintf("pods of %s get no credentials, so they fall back to their node's role", w.place()),
		Pods:    w.podNames(),
		RoleARN: w.subject.boundRole(),
		Origin:  w.run.origin(),
	}
	switch {
	case v.uri.IsSet():
		w.doubts(linkInjection, "the container sets "+facts.EnvContainerURI+" to an endpoint that is not the agent's")
		return
	case found.noWebhook:
		finding = w.missingWebhook()
	case found.certain:
		finding.Notes, finding.Help = []string{found.why}, found.help
	case slices.Contains(admission.SkippedContainers(w.spec), w.container.Name):
		finding.Notes = []string{"the annotation " + facts.SkipContainersAnnotation + " lists its containers"}
		finding.Help = "take the container out of that annotation in the pod template"
	case v.declared:
		finding.Notes = []string{"the container declares a credential variable itself, and the webhook then adds none"}
		finding.Help = "remove the variable from the pod template"
	default:
		finding = w.curedByRecreating(finding)
		finding.Notes = []string{cmp.Or(found.why, "they are older than the binding, or the webhook missed them")}
	}
	w.breaks(linkInjection, finding)
}

func (w *walk) missingWebhook() Finding {
	finding := Finding{
		Check:    WebhookMissing,
		Message:  "the cluster has no pod identity webhook, so no pod gets its credentials",
		Pods:     w.podNames(),
		Origin:   w.bindingOrigin(),
		Help:     "install amazon-eks-pod-identity-webhook, then re-create the pods",
		Commands: []string{w.Kubectl("", "get", "mutatingwebhookconfigurations")},
	}
	if !w.Cluster.OutsideEKS() {
		finding.Help = "restore the MutatingWebhookConfiguration pod-identity-webhook from another EKS cluster or through AWS Support, then re-create the pods"
	}
	return finding
}
