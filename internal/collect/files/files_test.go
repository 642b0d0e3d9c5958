package files

import (
	"archive/zip"
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/irsactl/irsactl/internal/diagnose"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/index"
	"github.com/irsactl/irsactl/internal/snapshot"
)

func read(r io.Reader) (*facts.Snapshot, error) {
	set, err := Read([]string{facts.Stdin}, r, Options{Namespace: "payments"})
	if err != nil {
		return nil, err
	}
	return set.Over(nil, Choice{})
}

const account = "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: api\n  annotations:\n    eks.amazonaws.com/role-arn: ROLE\n"

const store = "apiVersion: external-secrets.io/v1\nkind: SecretStore\nmetadata: {name: aws}\nspec: {provider: {aws: {role: ROLE}}}\n"

func TestWhichManifestsReachBeyondTheirNamespace(t *testing.T) {
	const clusterRole = "apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRole\nmetadata: {name: r}\n"
	clusterStore := strings.Replace(store, "SecretStore", "ClusterSecretStore", 1)
	for text, want := range map[string]bool{
		account:      false,
		store:        false,
		clusterStore: true,
		strings.Replace(clusterStore, "aws: {role: ROLE}", "vault: {}", 1): false,
		clusterRole: false,
		clusterRole + "rules: [{apiGroups: [''], resources: [serviceaccounts/token], verbs: [create]}]": true,
	} {
		set, err := Read([]string{facts.Stdin}, strings.NewReader(text), Options{Namespace: "payments"})
		if err != nil || set.NamesOtherNamespaces("payments") != want {
			t.Errorf("%s: want %t, got the opposite or %v", text, want, err)
		}
	}
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	const asJSON = "{\n\"apiVersion\": \"v1\",\n\"kind\": \"ServiceAccount\",\n\"metadata\": {\"name\": \"api\",\n\"annotations\": {\n\"eks.amazonaws.com/role-arn\": \"ROLE\"}}}"
	const merged = "x: &base {name: other, annotations: {}}\napiVersion: v1\nkind: ServiceAccount\nmetadata:\n  <<: *base\n  annotations: {eks.amazonaws.com/role-arn: ROLE}\n  name: api\n"
	for _, text := range []string{account, asJSON, merged, "[" + asJSON + "]", account + "--- # nothing\n---\n# nothing\n", account + "---\n" + account} {
		little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
		for _, saved := range []string{text, "\uFEFF" + text, strings.ReplaceAll(text, "\n", "\r\n"), little, big} {
			s, err := read(strings.NewReader(saved))
			if err != nil || len(s.ServiceAccounts) != 1 {
				t.Fatalf("%q: %v", saved, err)
			}
			if got := s.ServiceAccounts[0]; got.String() != "payments/api" || got.Annotations[facts.RoleAnnotation] != "ROLE" || got.Origin.Line != 6 {
				t.Errorf("%q: got %+v", saved, got)
			}
		}
	}
}

func TestALargeYAMLListKeepsItsLines(t *testing.T) {
	var text strings.Builder
	text.WriteString("apiVersion: v1\nitems:\n")
	const count = 3000
	for i := range count {
		fmt.Fprintf(&text, "- apiVersion: v1\n  kind: ServiceAccount\n  metadata: {name: a%d, annotations: {x: %s}}\n", i, strings.Repeat("x", 1000))
	}
	if _, err := read(strings.NewReader(text.String())); err == nil || !strings.Contains(err.Error(), "no kind") {
		t.Errorf("a List without its end is cut off, got %v", err)
	}
	s, err := read(strings.NewReader(text.String() + "kind: List\n"))
	if err != nil || len(s.ServiceAccounts) != count {
		t.Fatal(err)
	}
	for i, got := range s.ServiceAccounts {
		if got.Origin.Line != 3+3*i {
			t.Fatalf("item %d is on line %d", i, got.Origin.Line)
		}
	}
}

type endless byte

func (e endless) Read(p []byte) (int, error) {
	for i := range p {
		p[i] = byte(e)
	}
	return len(p), nil
}

func TestInputPastALimitIsRefused(t *testing.T) {
	if testing.Short() {
		t.Skip("it reads up to each limit")
	}
	aliases, merges := "a0: &a0 [x, x]\n", "a0: &a0 {x: 1}\n"
	for i := 1; i < 60; i++ {
		aliases += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i, i-1)
		merges += fmt.Sprintf("a%d: &a%[1]d {<<: [*a%d, *a%[2]d]}\n", i, i-1)
	}
	for want, inputs := range map[string][]io.Reader{
		"aliases expand": {strings.NewReader(aliases), strings.NewReader(merges)},
		"nested deeper": {
			io.MultiReader(strings.NewReader("["), endless('[')), strings.NewReader("a: " + strings.Repeat("[", 500) + strings.Repeat("]", 500)), strings.NewReader("a: &a [*a]"),
			strings.NewReader(`{"kind":"Pod","a":` + strings.Repeat("[", 20_000)), strings.NewReader(`{"a":` + strings.Repeat("[", 500) + strings.Repeat("]", 500) + "}"),
		},
		"larger than the limit": {io.MultiReader(strings.NewReader(`{"a":"`), endless('x')), endless('x')},
		"policy is larger":      {io.MultiReader(strings.NewReader(`{"Statement":"`), endless('x')), strings.NewReader("Statement: " + strings.Repeat("x", 40_000))},
	} {
		for i, input := range inputs {
			if _, err := read(input); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("%s %d: got %v", want, i, err)
			}
		}
	}
}

// FuzzReadFolder gives a plan any source, as a file beside it and as its binary plan.
func FuzzReadFolder(f *testing.F) {
	const planned = "resource \"aws_iam_role\" \"api\" {\n  name = local.name\n}\n"
	const plan = `{"format_version":"1.2","configuration":{"root_module":{"resources":[
		{"address":"aws_iam_role.api","mode":"managed","expressions":{"name":{"references":["local.name"]}}}]}}}`
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	if err := errors.Join(archive.AddFS(fstest.MapFS{
		"tfconfig/modules.json": {Data: []byte(`[{"Key":"","Dir":"."}]`)}, "tfconfig/m-/main.tf": {Data: []byte(planned)},
	}), archive.Close()); err != nil {
		f.Fatal(err)
	}
	f.Add(planned, packed.Bytes())
	f.Add(planned+"locals {\n  name = templatefile(\"${path.module}/a.tpl\", { a = [for x in [1] : -x] })\n}\n", []byte("notes"))
	f.Fuzz(func(t *testing.T, source string, binary []byte) {
		folder := t.TempDir()
		if err := os.CopyFS(folder, fstest.MapFS{"plan.json": {Data: []byte(plan)}, "main.tf": {Data: []byte(source)}, "tfplan": {Data: binary}}); err != nil {
			t.Fatal(err)
		}
		set, err := Read([]string{folder}, nil, Options{})
		if err != nil {
			if !strings.Contains(err.Error(), folder) {
				t.Fatalf("the error names no file: %v", err)
			}
			return
		}
		_, _ = set.Over(nil, Choice{})
	})
}

func FuzzRead(f *testing.F) {
	f.Add(account)
	for _, path := range []string{"demo/cluster.yaml", "demo/iam.yaml", "demo/eks.yaml", "../testdata/terraform/unknown-until-apply.json", "../testdata/snapshots/v1.json"} {
		text, err := os.ReadFile("../../" + path)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(string(text))
	}
	f.Add(store)
	f.Fuzz(func(t *testing.T, text string) {
		s, err := read(strings.NewReader(text))
		if err != nil {
			return
		}
		// An error of the judge's is an answer too; only a panic is not.
		_, _ = diagnose.Doctor(index.New(s, time.Now()), index.Scope{})
		saved, err := snapshot.Encode(s)
		if err != nil {
			t.Fatalf("what was read cannot be saved: %v", err)
		}
		again, err := read(bytes.NewReader(saved))
		if err != nil {
			t.Fatalf("what was saved cannot be read: %v", err)
		}
		count := func(s *facts.Snapshot) [5]int {
			return [...]int{len(s.ServiceAccounts), len(s.Workloads), len(s.Pods), len(s.Resources), len(s.Roles)}
		}
		if count(again) != count(s) {
			t.Fatalf("%v objects were saved, and %v read", count(s), count(again))
		}
	})
}
