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

func whyNotInjected(ix *Index, namespace string, spec *facts.PodSpec) obstacle {
	if _, listed := ix.Covers(facts.Scope{Kind: facts.KindWebhooks}); listed && len(ix.Webhooks) == 0 {
		return obstacle{certain: true, noWebhook: true}
	}
	var blocked obstacle
	for i := range ix.Webhooks {
		found := excludedBy(ix, &ix.Webhooks[i], namespace, spec)
		if !found.certain {
			return found
		}
		blocked = found
	}
	if _, labelled := spec.Labels[facts.SkipWebhookLabel]; labelled && len(ix.Webhooks) == 0 {
		// Some clusters' webhooks honour the label, and some do not.
		return obstacle{why: "the pod has the label " + facts.SkipWebhookLabel + ", and the webhook's selector was not seen"}
	}
	return blocked
}

func excludedBy(ix *Index, webhook *facts.Webhook, namespace string, spec *facts.PodSpec) obstacle {
	if term, unmet := admission.Unmet(webhook.ObjectSelector, spec.Labels); unmet {
		return obstacle{
			certain: true,
			why:     "the webhook's objectSelector leaves the pod out, by the label " + term.Key,
			help:    "change that label in the pod template",
		}
	}
	if known := ix.NamespaceNamed(namespace); known != nil && len(webhook.NamespaceSelector) > 0 {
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
func (w *containerCheck) injection(v variables) {
	s := w.users
	switch {
	case w.Chain.Effective == NoMechanism && v.attempts():
		w.Unknown(linkInjection, "which variables a pod gets depends on the binding")
	case w.Chain.Effective == NoMechanism:
		w.notInjected(v)
	case w.Chain.ByHand:
		w.injected("the pod spec sets the variables itself")
	case w.pod.pod == nil:
		if found := whyNotInjected(w.ix, s.Key.Namespace, w.spec); found.why != "" && w.pod.workload != nil && !found.certain {
			w.Unknown(linkInjection, found.why)
		} else {
			w.injected("no pod runs; a new one would get the variables")
		}
	case w.Chain.Effective == IRSA && s.IsBound() && w.differsFromBinding(v.role.Value):
		w.Fail(linkInjection, w.staleRole(v.role.Value))
	case w.Chain.Effective == IRSA:
		w.injected("has " + facts.EnvRoleARN + " and a token file")
	default:
		w.injected("has the agent's address and a token file")
	}
}

// injected holds for the pod in hand, which is enough only if no other was missed.
func (w *containerCheck) injected(detail string) {
	if gap := w.ix.WhyPodsUnlisted(w.users.Key.Namespace); gap != "" {
		w.Unknown(linkInjection, "its pods were not all seen: "+gap)
	} else {
		w.OK(linkInjection, detail)
	}
}

func (s *ServiceAccountUsers) boundRole() string {
	if a := s.association; a != nil {
		return cmp.Or(a.TargetRoleARN, a.RoleARN)
	}
	return s.annotatedRole()
}

func (w *containerCheck) differsFromBinding(role string) bool {
	bound := w.users.boundRole()
	return role != bound && (facts.IsRoleARN(bound) || facts.IsUnresolved(bound))
}

func (w *containerCheck) staleRole(role string) Finding {
	return w.withRestartFix(Finding{
		Check:    PodStaleRole,
		Message:  fmt.Sprintf("pods of %s still have an earlier role", w.place()),
		Expected: Labelled("binding names", w.users.boundRole()),
		Found:    Labelled("pod has", role),
		RoleARN:  w.users.boundRole(),
		Notes:    typoNotes(role, w.users.boundRole()),
	})
}

func (w *containerCheck) outdatedPod() Finding {
	fault := Finding{
		Check:   PodNotInjected,
		Message: fmt.Sprintf("pods of %s predate their association, and the IRSA settings that they have do not work", w.place()),
	}
	if w.users.association == nil {
		fault.Check = PodStaleRole
		fault.Message = fmt.Sprintf("pods of %s still have a token for an earlier audience, which does not work", w.place())
	}
	return w.withRestartFix(fault)
}

func (w *containerCheck) withRestartFix(fault Finding) Finding {
	fault.Pods, fault.Origin = w.podNames(), w.pod.origin()
	fault.Help = "re-create the pods; the webhook only acts on new ones, so restarting a container changes nothing"
	fault.Fixes = []Fix{{Kind: FixRestart, Workload: w.pod.owner, HasRole: w.Chain.Effective != NoMechanism}}
	command, ok := w.ix.Commands.Recreate(w.users.Key.Namespace, w.pod.owner)
	switch {
	case w.pod.workload != nil && w.pod.workload.RolloutHold != "":
		fault.Help += "; a rollout restart would not replace them all, since " + w.pod.workload.RolloutHold
	case ok:
		fault.Commands = []string{command}
	case w.pod.owner.Kind != facts.PodKind:
		fault.Help += "; replace one at a time, and wait until its successor is ready"
	}
	return fault
}

func (w *containerCheck) notInjected(v variables) {
	found := whyNotInjected(w.ix, w.users.Key.Namespace, w.spec)
	fault := Finding{
		Check:   PodNotInjected,
		Message: fmt.Sprintf("pods of %s get no credentials, so they fall back to their node's role", w.place()),
		Pods:    w.podNames(),
		RoleARN: w.users.boundRole(),
		Origin:  w.pod.origin(),
	}
	switch {
	case v.uri.IsSet():
		w.Unknown(linkInjection, "the container sets "+facts.EnvContainerURI+" to an endpoint that is not the agent's")
		return
	case found.noWebhook:
		fault = w.missingWebhook()
	case found.certain:
		fault.Notes, fault.Help = []string{found.why}, found.help
	case slices.Contains(admission.SkippedContainers(w.spec), w.container.Name):
		fault.Notes = []string{"the annotation " + facts.SkipContainersAnnotation + " lists its containers"}
		fault.Help = "take the container out of that annotation in the pod template"
	case v.declared:
		fault.Notes = []string{"the container declares a credential variable itself, and the webhook then adds none"}
		fault.Help = "remove the variable from the pod template"
	default:
		fault = w.withRestartFix(fault)
		fault.Notes = []string{cmp.Or(found.why, "they are older than the binding, or the webhook missed them")}
	}
	w.Fail(linkInjection, fault)
}

func (w *containerCheck) missingWebhook() Finding {
	fault := Finding{
		Check:    WebhookMissing,
		Message:  "the cluster has no pod identity webhook, so no pod gets its credentials",
		Pods:     w.podNames(),
		Origin:   w.bindingOrigin(),
		Help:     "install amazon-eks-pod-identity-webhook, then re-create the pods",
		Commands: []string{w.ix.Commands.Kubectl("", "get", "mutatingwebhookconfigurations")},
	}
	if !w.ix.Cluster.OutsideEKS() {
		fault.Help = "restore the MutatingWebhookConfiguration pod-identity-webhook from another EKS cluster or through AWS Support, then re-create the pods"
	}
	return fault
}
