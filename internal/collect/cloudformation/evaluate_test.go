package cloudformation

import (
	"fmt"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/given"
)

// evaluated returns what an expression gives in a template, and why any of it is unknown.
func evaluated(t *testing.T, resources, expression string) (value, why string) {
	t.Helper()
	text := "Parameters: {List: {Type: CommaDelimitedList, Default: 'a, b'}, Open: {Type: String}}\n" +
		"Conditions: {Never: !And [!Equals [!Ref Open, a], !Equals [a, b]], Maybe: !Or [!Equals [!Ref Open, a], !Equals [a, b]]}\n" +
		"Resources:\n" + resources + "  Subject:\n    Type: Test::Value\n    Properties:\n      Value: " + expression + "\n"
	docs, err := document.Embedded(text)
	if err != nil {
		t.Fatal(err)
	}
	d, err := newDeployment([]document.Object{docs[0].Object()}, given.New(nil), nil)
	if err != nil {
		t.Fatal(err)
	}
	found, rests := d.newEvaluation(surroundings{}).evaluate(d.stacks[0], d.stacks[0].byID["Subject"].property("Value"))
	return string(found.Raw), rests.whyUnknown
}

func TestFunctions(t *testing.T) {
	for expression, want := range map[string]string{
		`!Join ["-", !Ref List]`:                           `"a-b"`,
		`!Sub ["${A}${!B}${", {A: 012345678901}]`:          `"012345678901${B}${"`,
		`[111122223333, !Ref "AWS::NoValue"]`:              `["111122223333"]`,
		`!If [Never, a, b]`:                                `"b"`,
		`!If [Maybe, a, b]`:                                `"(known after apply)"`,
		`!FindInMap [a, b, c, {DefaultValue: d}]`:          `"d"`,
		`!ToJsonString {a: !Select [1, !Ref List]}`:        `"{\"a\":\"b\"}"`,
		`!Select [0, !Split [/, !Sub "${Open}/a"]]`:        `"(known after apply)"`,
		`!Select [2, !Ref List]`:                           `"(known after apply)"`,
		`!Sub "arn:${AWS::Partition}:${AWS::AccountId}:a"`: `"arn:aws:(new account):a"`,
	} {
		if got, _ := evaluated(t, "", expression); got != want {
			t.Errorf("%s gives %s, want %s", expression, got, want)
		}
	}
}

func TestGrowthAndDepthAreLimited(t *testing.T) {
	for name, step := range map[string]string{"doubling": "${B%[1]d}${B%[1]d}", "chain": "${B%[1]d}"} {
		var resources strings.Builder
		length := map[string]int{"doubling": 40, "chain": 2 * maxDepth}[name]
		for i := range length {
			fmt.Fprintf(&resources, "  B%d: {Type: AWS::S3::Bucket, Properties: {BucketName: !Sub '%s'}}\n", i, fmt.Sprintf(step, i+1))
		}
		fmt.Fprintf(&resources, "  B%d: {Type: AWS::S3::Bucket, Properties: {BucketName: a}}\n", length)
		if _, why := evaluated(t, resources.String(), "!Ref B0"); !strings.Contains(why, "limit") {
			t.Errorf("%s: unknown because %q", name, why)
		}
	}
}
