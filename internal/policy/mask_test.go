package policy

import "testing"

func TestMasked(t *testing.T) {
	for text, want := range map[string]string{
		`{"StringEquals": {"sts:ExternalId": ["a", 7], "aws:SourceAccount": "1"}}`: `{"StringEquals": {"sts:ExternalId": ["(masked)", "(masked)"], "aws:SourceAccount": "1"}}`,
		`{"STS:externalid": "a"}`:                                 `{"STS:externalid": "(masked)"}`,
		`{"sts:ExternalId": "eu-west-1/111122223333/prod/a/api"}`: `{"sts:ExternalId": "eu-west-1/111122223333/prod/a/api"}`,
		`{"Null": {"sts:ExternalId": "false"}}`:                   `{"Null": {"sts:ExternalId": "false"}}`,
	} {
		if got, isJSON := Masked(text); got != want || !isJSON {
			t.Errorf("%s became %s", text, got)
		}
	}
	if _, isJSON := Masked(`{"sts:ExternalId": "a`); isJSON {
		t.Error("text that is cut off cannot be masked")
	}
}
