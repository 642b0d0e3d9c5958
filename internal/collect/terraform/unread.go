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
	"kubernetes_env", "aws_cloudformation_stack", "awscc_iam_role", "awscc_iam_oidc_provider", "awscc_eks_pod_identity_association",
}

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
	namespace := cmp.Or(values.Get("namespace").Text(), values.Get("metadata", "namespace").Text())
	unread, _ := mention.JSON(namespace, values.Raw)
	unread.NamesIdentity = unread.NamesIdentity || mention.Binding(whole.Raw) || kind == "awscc_iam_oidc_provider" ||
		change["after_unknown"].Get("template_body").Is('t')
	t.unread.Skipped.Objects++
	if unread.NamesIdentity || unread.AffectsAny || len(unread.ServiceAccounts) > 0 {
		unread.What = kind
		unread.Why = "irsactl does not read this type of resource; give its rendered manifests in a run of their own"
		unread.Origin = facts.Origin{File: whole.File, Line: whole.Line, Address: members["address"].Text()}
		t.unread.Unread = append(t.unread.Unread, unread)
	}
}
