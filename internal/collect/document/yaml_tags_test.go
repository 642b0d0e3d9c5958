package document

import (
	"strings"
	"testing"
)

func TestShortTagsCountOnlyInTemplates(t *testing.T) {
	for text, want := range map[string]string{
		"Resources:\n  a: !Ref 012\n  b: !If\n    - c\n    - !GetAtt d.Arn": `{"Resources":` + "\n" + `{"a":{"Ref":"012"},` + "\n" +
			`"b":{"Fn::If":[` + "\n" + `"c",` + "\n" + `{"Fn::GetAtt":"d.Arn"}]}}}`,
		"Resources: {a: !vault b, Version: 2012-10-17}": `{"Resources":{"a":"b","Version":"2012-10-17"}}`,
		"resources: !Ref a":                             `{"resources":"a"}`,
	} {
		got, err := yamlAsJSON([]byte(text))
		if err != nil || strings.TrimSpace(string(got)) != want {
			t.Errorf("%q gives %s, %v", text, got, err)
		}
	}
}
