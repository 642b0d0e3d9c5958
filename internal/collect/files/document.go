package files

import (
	"net/url"
	"strings"
	"sync/atomic"

	"github.com/irsactl/irsactl/internal/collect/mention"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/policy"
	"github.com/irsactl/irsactl/internal/snapshot"
)

// layer orders the sources. Of two descriptions of one object the higher wins,
// so the order in which files are given never matters.
type layer int

const (
	recorded layer = iota // Terraform state
	observed              // kubectl and AWS CLI output
	proposed              // manifests and plans
	prior                 // what a plan says that its resources were; only for comparison
	layerCount
)

// contents is what documents hold, before their cluster and account are settled.
type contents struct {
	namespace  string
	layers     [layerCount]facts.Snapshot
	recognised int
	// objects counts those of one file, in all of its batches.
	objects   *atomic.Int64
	snapshots []savedSnapshot
	plans     []*terraform
	// callers are the accounts of `aws sts get-caller-identity` outputs.
	callers []facts.Account
	// perCluster holds EKS objects until it is known which cluster is meant.
	perCluster []clusterFacts
}

type clusterFacts struct {
	cluster facts.Cluster
	layer   layer
	facts.Snapshot
}

func (c *contents) add(other *contents) {
	for i := range c.layers {
		c.layers[i].Add(&other.layers[i])
	}
	c.recognised += other.recognised
	c.snapshots = append(c.snapshots, other.snapshots...)
	c.plans = append(c.plans, other.plans...)
	c.callers = append(c.callers, other.callers...)
	c.perCluster = append(c.perCluster, other.perCluster...)
}

func (c *contents) document(doc document) error {
	read, ok := c.readerFor(doc)
	if !ok {
		c.skip(doc.start, doc.whole().raw)
		return nil
	}
	c.recognised++
	return read(doc)
}

// skip counts a document of no known format, or names it if it may bear on an identity.
func (c *contents) skip(at value, text []byte) {
	c.layers[observed].Skipped.Objects++
	if mention.Identity(text) {
		unread := facts.Unread{What: "document", Why: otherFormat.remedy, NamesIdentity: true, Origin: at.origin()}
		c.layers[observed].Unread = append(c.layers[observed].Unread, unread)
	}
}

func (c *contents) readerFor(doc document) (func(document) error, bool) {
	has := func(name string) bool { return doc.folded(name).present() }
	refuse := func(why cause) (func(document) error, bool) {
		return func(document) error { return unusable(value{file: doc.start.file}, why) }, true
	}
	switch {
	case strings.HasPrefix(doc.object["apiVersion"].text(), "kustomize.config.k8s.io/"):
		return refuse(kustomization)
	case has("kind") && (has("apiVersion") || has("metadata")), has("apiVersion") && (has("metadata") || doc.hadItems), doc.listKind != "" && has("metadata"):
		return c.kubernetes, true
	case has(snapshot.Marker):
		return c.snapshot, true
	case has("format_version") && !has("provider_schemas") && !has("diagnostics"):
		return c.terraform, true
	case has("terraform_version") && has("lineage"):
		return refuse(terraformState)
	case has("@level") && has("@module"):
		return refuse(planLog)
	case has("Statement"):
		return func(doc document) error { return c.barePolicy(doc.whole()) }, true
	}
	return c.awsReaderFor(doc)
}

// scalar reads a bare value, which `aws --query` makes of an encoded policy.
func (c *contents) scalar(v value) error {
	if text := strings.TrimSpace(v.text()); strings.HasPrefix(text, "{") || strings.HasPrefix(strings.ToUpper(text), "%7B") {
		return c.barePolicy(v)
	}
	if v.present() {
		c.layers[observed].Skipped.Objects++
	}
	return nil
}

func (c *contents) barePolicy(v value) error {
	trust, err := policyText(v)
	if err != nil {
		return err
	}
	c.recognised++
	if !strings.Contains(strings.ToLower(trust), `principal"`) && strings.Contains(trust, `Resource"`) {
		return unusable(value{file: v.file}, permissionsPolicy)
	}
	v.line = max(v.line, 1)
	c.layers[proposed].Roles = append(c.layers[proposed].Roles, facts.Role{Trust: trust, Origin: v.origin()})
	return nil
}

// policyText returns a policy as JSON, whether it stands as an object, in a
// string, or percent-encoded as the IAM API sends it.
func policyText(v value) (string, error) {
	text, err := unwrapPolicy(v)
	if len(text) > policy.MaxSize && facts.TrustSize(text) > policy.MaxSize {
		return "", v.fault(policyLimit.err.Error())
	}
	return text, err
}

func unwrapPolicy(v value) (string, error) {
	if v.is('{') {
		return string(v.raw), nil
	}
	text := string(v.raw)
	if v.is('"') {
		text = v.text()
	}
	text = strings.TrimSpace(text)
	if strings.HasPrefix(text, "%") {
		var err error
		if text, err = url.PathUnescape(strings.Join(strings.Fields(text), "")); err != nil {
			return "", v.fault("the policy's percent-encoding is broken or cut off")
		}
	}
	// These line breaks are not the file's.
	return strings.NewReplacer("\n", " ", "\r", " ").Replace(text), nil
}
