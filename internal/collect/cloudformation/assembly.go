package cloudformation

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/given"
	"github.com/irsactl/irsactl/internal/facts"
)

const stackArtifact = "aws:cloudformation:stack"

// isAssembly knows the manifest.json of a cdk.out folder.
func isAssembly(doc document.Object) bool {
	if !doc.Members["artifacts"].Is('{') || !doc.Members["version"].Present() {
		return false
	}
	for _, artifact := range doc.Members["artifacts"].Members() {
		if kind := artifact.Get("type").Text(); kind == stackArtifact || strings.HasPrefix(kind, "cdk:") {
			return true
		}
	}
	return false
}

// isBookkeeping knows CDK's tree of constructs and its lists of assets.
func isBookkeeping(doc document.Object) bool {
	version := doc.Members["version"]
	return version.Present() && (strings.HasPrefix(version.Text(), "tree-") && doc.Members["tree"].Is('{') ||
		strings.HasSuffix(doc.Start.File, ".assets.json") && doc.Members["files"].Is('{'))
}

// placement is where and under which name a stack is deployed. Any part may be empty.
type placement struct {
	// assembly is the folder of the manifest.json that says so.
	assembly                     string
	stackName, accountID, region string
}

// readAssembly adds the placement of each template, by its resolved path.
func readAssembly(doc document.Object, files *given.Files, into map[string]placement) {
	folder := filepath.Dir(doc.Start.File)
	for id, artifact := range doc.Members["artifacts"].Members() {
		if artifact.Get("type").Text() != stackArtifact {
			continue
		}
		if metadata := artifact.Get("additionalMetadataFile").Text(); metadata != "" {
			files.Use(filepath.Join(folder, metadata))
		}
		place := placement{assembly: folder, stackName: cmp.Or(artifact.Get("properties", "stackName").Text(), id)}
		account, region, _ := strings.Cut(strings.TrimPrefix(artifact.Get("environment").Text(), "aws://"), "/")
		if facts.IsAccountID(account) {
			place.accountID = account
		}
		if region != "unknown-region" {
			place.region = region
		}
		into[given.Resolve(filepath.Join(folder, artifact.Get("properties", "templateFile").Text()))] = place
	}
}
