package document

import (
	"go.yaml.in/yaml/v3"
)

// shortTags are the short forms of CloudFormation's functions.
var shortTags = []string{
	"!Ref", "!Condition", "!And", "!Base64", "!Cidr", "!Equals", "!FindInMap", "!GetAtt", "!GetAZs", "!GetStackOutput", "!If",
	"!ImportValue", "!Join", "!Length", "!Not", "!Or", "!Select", "!Split", "!Sub", "!ToJsonString", "!Transform",
}

func hasResources(root *yaml.Node) bool {
	for i := 0; root.Kind == yaml.MappingNode && i < len(root.Content); i += 2 {
		if root.Content[i].Value == "Resources" {
			return true
		}
	}
	return false
}

// function writes a node with a short tag in its long form.
func (w *jsonWriter) function(n *yaml.Node, depth int) error {
	name := n.Tag[1:]
	if name != "Ref" && name != "Condition" {
		name = "Fn::" + name
	}
	argument := *n
	argument.Tag = "!!str"
	w.moveTo(n.Line)
	w.text = append(w.text, `{"`+name+`":`...)
	err := w.node(&argument, depth+1)
	w.text = append(w.text, '}')
	return err
}
