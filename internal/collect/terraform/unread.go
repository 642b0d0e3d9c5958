package terraform

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/facts"
)

// tfOpaqueTypes can change a chain too, and are not read.
var tfOpaqueTypes = []string{
	"helm_release", "kubectl_manifest", "kubernetes_manifest", "kubernetes_annotations", "kubernetes_env", "kubernetes_default_service_account",
	"kubernetes_pod", "kubernetes_deployment", "kubernetes_stateful_set", "kubernetes_daemonset", "kubernetes_daemon_set",
	"kubernetes_job", "kubernetes_cron_job",
	"aws_cloudformation_stack", tfFargateProfile, "awscc_iam_role", "awscc_iam_oidc_provider", "awscc_eks_pod_identity_association",
}

const tfFargateProfile = "aws_eks_fargate_profile"

// freeFormAttributes can hold a binding, which cannot be ruled out while they are unknown.
var freeFormAttributes = []string{"values", "yaml_body", "manifest", "annotations", "template_body"}

// addUnread keeps a planned change that is not read, if it may bear on an identity.
func (t *plan) addUnread(whole document.Value, members document.Members) {
	kind := strings.TrimSuffix(members["type"].Text(), "_v1")
	isOpaque := slices.Contains(tfOpaqueTypes, kind)
	if !isOpaque && !bytes.Contains(whole.Raw, []byte(facts.RoleAnnotation)) {
		return
	}
	change := members["change"].Members()
	if actions := change["actions"].Items(); len(actions) == 1 && slices.Contains([]string{"no-op", "read", "forget"}, actions[0].Text()) {
		return
	}
	values := change["after"]
	if !values.Present() {
		values = change["before"]
	}
	namespace := cmp.Or(values.Get("namespace").Text(), values.Get("metadata", "namespace").Text(),
		values.Get("manifest", "metadata", "namespace").Text())
	unread, _ := mention.JSON(namespace, values.Raw)
	unknown := change["after_unknown"].Members()
	unread.NamesIdentity = unread.NamesIdentity || mention.Binding(whole.Raw) || mention.ServiceAccount([]byte(values.Get("yaml_body").Text())) ||
		kind == "awscc_iam_oidc_provider" || unknown["set"].Is('t') ||
		slices.ContainsFunc(freeFormAttributes, func(name string) bool { return isUnknownText(unknown[name]) })
	unread.AffectsAny = unread.AffectsAny || kind == tfFargateProfile
	t.unread.Skipped.Objects++
	if unread.NamesIdentity || unread.AffectsAny || len(unread.ServiceAccounts) > 0 {
		unread.What = kind
		unread.Why = "irsactl does not read this type of resource; give its rendered manifests in a run of their own"
		unread.Origin = facts.Origin{File: whole.File, Line: whole.Line, Address: members["address"].Text()}
		t.unread.Unread = append(t.unread.Unread, unread)
	}
}

// isUnknownText reports whether a mark stands for a whole value, or for one in a list.
func isUnknownText(mark document.Value) bool {
	return mark.Is('t') || slices.ContainsFunc(mark.Items(), func(item document.Value) bool { return item.Is('t') })
}
