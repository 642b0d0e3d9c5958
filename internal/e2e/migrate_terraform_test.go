package e2e

import (
	"testing"

	"github.com/irsactl/irsactl/internal/lab/setups"
)

func TestMigrateAsTerraformAssociatesOnlyOnAWholeListing(t *testing.T) {
	const live = "\nresource \"aws_eks_pod_identity_association\""
	b := start(t, setups.Named("healthy").World())
	run(t, "migrate", "--to", "pod-identity", "-o", "terraform").want(0, live, "\ndata \"aws_iam_policy_document\"")
	run(t, "migrate", "--to", "pod-identity", "-o", "terraform", "-f", saved(t, b.World)).want(3, "Needs review").lacks(live)
}
