package explain

import (
	"errors"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/finding"
)

func TestSearch(t *testing.T) {
	const audience = "Incorrect token audience"
	for name, c := range map[string]struct{ log, want string }{
		"wrapped with no indent":            {"WebIdentityErr: Incorrect token\naudience", audience},
		"wrapped and in capitals":           {"INCORRECT token\n   audience", audience},
		"escaped":                           {`{"msg":"Incorrect\ntoken audience"}`, audience},
		"across two windows":                {strings.Repeat("x", 1<<20-10) + audience, audience},
		"a vague error alone":               {"Rate exceeded", "Too many requests"},
		"a vague error beside an exact one": {"Rate exceeded. " + audience, audience},
		"nothing known":                     {"all is well", ""},
	} {
		matches, err := Search(strings.NewReader(c.log))
		var got []string
		for _, match := range matches {
			got = append(got, match.Error)
		}
		if err != nil || strings.Join(got, "; ") != c.want {
			t.Errorf("%s: got %q, %v", name, got, err)
		}
	}
	if _, err := Search(strings.NewReader(" \n")); !errors.Is(err, ErrEmpty) {
		t.Errorf("white space gave %v", err)
	}
}

func TestFirstCause(t *testing.T) {
	const api = "User: arn:aws:sts::111122223333:assumed-role/api/1 is not authorized to perform: "
	for text, want := range map[string]string{
		api + "sts:AssumeRole on resource: arn:aws:iam::111122223333:role/team/api":        "already has",
		api + "sts:AssumeRole on resource: arn:aws:iam::444455556666:role/api":             "does not trust the first",
		api + "sts:TagSession on resource: arn:aws:iam::444455556666:role/b":               "on both sides",
		api + "kms:Encrypt on resource: arn:aws:kms:eu-north-1:111122223333:key/1":         "key's own policy",
		api + "s3:GetObject with an explicit deny in a service control policy":             "change the service control policy",
		api + "s3:GetObject because no identity-based policy allows it":                    "role's own policies",
		strings.Replace(api, "/1", "/i-0a1b2c3d4e5f60718", 1) + "s3:GetObject":             "older than its binding",
		"s3a://jobs/a: AmazonS3Exception: Forbidden (Status Code: 403)":                    "fs.s3a.aws.credentials.provider",
		`Post "https://sts.amazonaws.com/": dial tcp 192.0.2.1:443: i/o timeout`:           "global endpoint",
		`Post "https://sts.eu-west-1.amazonaws.com/": dial tcp 192.0.2.1:443: i/o timeout`: "no VPC endpoint",
		"WebIdentityErr: failed to retrieve credentials":                                   "names no cause",
		"Assembly AWSSDK.SecurityToken could not be found or loaded":                       "add the package",
		`invalid endpoint host, "169.254.170.23", only loopback hosts are allowed`:         "1.47.11",
	} {
		matches, err := Search(strings.NewReader(text))
		if err != nil || len(matches) != 1 || !strings.Contains(matches[0].Causes[0].Cause, want) {
			t.Errorf("%s: want %q first, got %v, %v", text, want, matches, err)
		}
	}
}

func TestCausesNameKnownChecks(t *testing.T) {
	for kind := range byKind {
		match := Causes(facts.Evidence{Error: kind})
		if len(match.Causes) == 0 || match.Command == "" {
			t.Errorf("%s has no cause or no command", kind)
		}
		for _, cause := range match.Causes {
			if _, found := finding.CheckByID(cause.Check); cause.Check != "" && !found {
				t.Errorf("%s names %s", kind, cause.Check)
			}
		}
	}
}
