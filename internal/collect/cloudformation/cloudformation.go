// Package cloudformation reads CloudFormation templates, and the folder that CDK synthesizes.
package cloudformation

import (
	"bytes"
	"strings"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/given"
	"github.com/irsactl/irsactl/internal/collect/merge"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/input"
)

// Keys are the sets of keys, in lower case, that mark a file as meant for this format.
var Keys = [][]string{{"awstemplateformatversion", "assumerolepolicydocument"}}

// Extensions are those that a template may have, besides JSON's and YAML's.
var Extensions = []string{".template", ".cfn"}

var (
	resourcesKey = input.Pattern(`(?m)^'?Resources'? *:|"Resources"\s*:`)
	assetFolder  = input.Pattern(`^asset\.[0-9a-f]{64}$`)
)

// Resembles reports whether text seems to be a template or CDK's manifest, whose ${…} are their own.
func Resembles(text []byte) bool {
	hasTypes := bytes.Contains(text, []byte("AWS::")) || bytes.Contains(text, []byte("Custom::"))
	return hasTypes && resourcesKey().Match(text) || bytes.Contains(text, []byte(`"`+stackArtifact+`"`))
}

// IsAssetFolder reports whether a folder's name is that of code which CDK will upload.
func IsAssetFolder(name string) bool {
	return strings.HasPrefix(name, "asset.") && assetFolder().MatchString(name)
}

// Recognises knows templates, and the other files that CDK writes beside them.
func Recognises(doc document.Object) bool { return Waits(doc) || isBookkeeping(doc) }

// Waits picks the documents that may refer to one another.
func Waits(doc document.Object) bool { return isTemplate(doc) || isAssembly(doc) }

func isTemplate(doc document.Object) bool {
	resources := doc.Members["Resources"]
	if !resources.Is('{') {
		return false
	}
	for id, resource := range resources.Members() {
		if strings.Contains(resource.Members()["Type"].Text(), "::") || strings.HasPrefix(id, "Fn::") {
			return true
		}
	}
	return false
}

// Read counts a file that says nothing of identities.
func Read(document.Object) (merge.Source, error) { return counted(), nil }

func counted() merge.Source {
	return merge.SourceOf(merge.Observed, &facts.Snapshot{Skipped: facts.Skipped{Files: 1}})
}

// Reader reads templates.
type Reader struct {
	// Vars are the values of parameters.
	Vars map[string]string
}

// Finish returns a source for each stack that the templates make.
func (r Reader) Finish(docs []document.Object, files *given.Files) ([]merge.Source, error) {
	d, err := newDeployment(docs, files, r.Vars)
	if err != nil {
		return nil, err
	}
	return d.sources(), nil
}
