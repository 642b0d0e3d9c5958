package files

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/facts"
)

// tfOpaqueTypes can change a chain too, and are not read.
var tfOpaqueTypes = []string{
	"helm_release", "kubectl_manifest", "kubernetes_manifest", "kubernetes_annotations", "kubernetes_env", "kubernetes_default_service_account",
	"kubernetes_pod", "kubernetes_deployment", "kubernetes_stateful_set", "kubernetes_daemonset", "kubernetes_daemon_set", "kubernetes_job", "kubernetes_cron_job",
	"aws_cloudformation_stack", tfFargateProfile, "awscc_iam_role", "awscc_iam_oidc_provider", "awscc_eks_pod_identity_association",
}

const tfFargateProfile = "aws_eks_fargate_profile"

// freeFormAttributes can hold a binding, which cannot be ruled out while they are unknown.
var freeFormAttributes = []string{"values", "yaml_body", "manifest", "annotations", "template_body"}

// unreadResource keeps a planned change that is not read, if it may bear on an identity.
func (c *contents) unreadResource(whole value, members object) {
	kind := strings.TrimSuffix(members["type"].text(), "_v1")
	isOpaque := slices.Contains(tfOpaqueTypes, kind)
	if !isOpaque && !bytes.Contains(whole.raw, []byte(facts.RoleAnnotation)) {
		return
	}
	change := members["change"].members()
	if actions := change["actions"].items(); len(actions) == 1 && slices.Contains([]string{"no-op", "read", "forget"}, actions[0].text()) {
		return
	}
	values := change["after"]
	if !values.present() {
		values = change["before"]
	}
	namespace := cmp.Or(values.get("namespace").text(), values.get("metadata", "namespace").text(), values.get("manifest", "metadata", "namespace").text())
	unread, _ := mention.JSON(namespace, values.raw)
	unknown := change["after_unknown"].members()
	unread.NamesIdentity = unread.NamesIdentity || mention.Binding(whole.raw) || mention.ServiceAccount([]byte(values.get("yaml_body").text())) ||
		kind == "awscc_iam_oidc_provider" || unknown["set"].is('t') ||
		slices.ContainsFunc(freeFormAttributes, func(name string) bool { return isUnknownText(unknown[name]) })
	unread.AffectsAny = unread.AffectsAny || kind == tfFargateProfile
	c.layers[proposed].Skipped.Objects++
	if unread.NamesIdentity || unread.AffectsAny || len(unread.ServiceAccounts) > 0 {
		unread.What, unread.Why = kind, "irsactl does not read this type of resource; give its rendered manifests in a run of their own"
		unread.Origin = facts.Origin{File: whole.file, Line: whole.line, Address: members["address"].text()}
		c.layers[proposed].Unread = append(c.layers[proposed].Unread, unread)
	}
}

// isUnknownText reports whether a mark stands for a whole value, or for one in a list.
func isUnknownText(mark value) bool {
	return mark.is('t') || slices.ContainsFunc(mark.items(), func(item value) bool { return item.is('t') })
}
