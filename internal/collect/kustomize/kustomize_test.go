package kustomize

import (
	"cmp"
	"fmt"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"golang.org/x/text/encoding/unicode"
	"sigs.k8s.io/kustomize/kyaml/openapi"

	"github.com/irsactl/irsactl/internal/collect/document"
	"github.com/irsactl/irsactl/internal/collect/given"
	"github.com/irsactl/irsactl/internal/facts"
)

// tree has the text of each file, by its path.
type tree map[string]string

const (
	baseRole = "arn:aws:iam::111122223333:role/base"
	prodRole = "arn:aws:iam::111122223333:role/prod"
	app      = `# The API.
apiVersion: v1
kind: ServiceAccount
metadata:
  name: api
  annotations:
    eks.amazonaws.com/role-arn: ` + baseRole + `
---
---
kind: Deployment
apiVersion: apps/v1
metadata:
  name: api
spec:
  template:
    spec:
      serviceAccountName: api
      containers:
        - name: api
          image: api:1
          envFrom: [{configMapRef: {name: settings}}]
      volumes: [{name: v, secret: {secretName: s, defaultMode: 0644}}]
`
	rolePatch    = "apiVersion: v1\nkind: ServiceAccount\nmetadata:\n  name: api\n  annotations:\n    eks.amazonaws.com/role-arn: " + prodRole + "\n"
	accountPatch = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: api}\nspec:\n  template:\n    spec:\n      serviceAccountName: other\n"
	onBase       = "resources: [../base]\n"
)

// overlay returns a base, and a folder prod with a kustomization and more files, as pairs of a name and a text.
func overlay(kustomization string, more ...string) tree {
	files := tree{"base/kustomization.yaml": "resources: [app.yaml]\n", "base/app.yaml": app, "prod/kustomization.yaml": kustomization}
	for pair := range slices.Chunk(more, 2) {
		files[filepath.Join("prod", pair[0])] = pair[1]
	}
	return files
}

// build writes the files into a new working folder, and builds those below the paths.
func (files tree) build(t *testing.T, paths ...string) Result {
	t.Helper()
	t.Chdir(t.TempDir())
	var kustomizations []string
	for name, text := range files {
		if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(name, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		if IsKustomization(name) && slices.ContainsFunc(paths, func(path string) bool { return given.IsWithin(name, path) }) {
			kustomizations = append(kustomizations, name)
		}
	}
	result, err := Build(kustomizations, given.New(paths))
	if err != nil {
		t.Fatal(err)
	}
	return result
}

func onlyLeaf(t *testing.T, result Result) Leaf {
	t.Helper()
	if len(result.Leaves) != 1 {
		t.Fatalf("got %d leaves, want 1", len(result.Leaves))
	}
	return result.Leaves[0]
}

func objectOf(t *testing.T, leaf Leaf, kind string) document.Object {
	t.Helper()
	for _, object := range leaf.Objects {
		if object.Members["kind"].Text() == kind {
			return object
		}
	}
	t.Fatalf("no %s; unread: %+v", kind, leaf.Unread)
	return document.Object{}
}

func roleOf(t *testing.T, leaf Leaf) document.Value {
	t.Helper()
	return objectOf(t, leaf, "ServiceAccount").Members["metadata"].Get("annotations", facts.RoleAnnotation)
}

func TestLeaves(t *testing.T) {
	files := overlay(onBase+"components: [../used]\npatches: [{path: role.yaml}]", "role.yaml", rolePatch, "stray.yaml", app)
	maps.Copy(files, tree{
		"dev/kustomization.yml": "bases: [../base]", "used/kustomization.yaml": "kind: Component",
		"unused/kustomization.yaml": "kind: Component\npatches: [{path: role.yaml}]", "unused/role.yaml": rolePatch,
		"flux/kustomization.yaml": "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec: {path: ./base}",
	})
	result := files.build(t, ".")
	if len(result.Leaves) != 2 || result.Leaves[0].Folder != "dev" || result.Leaves[1].Folder != "prod" {
		t.Errorf("got the leaves %+v, want dev and prod", result.Leaves)
	}
	if len(result.Unread) != 1 || result.Unread[0].Origin.File != "unused/kustomization.yaml" {
		t.Errorf("got %+v, want the unused component", result.Unread)
	}
	for name := range files {
		if want := name != "prod/stray.yaml" && name != "flux/kustomization.yaml"; result.Uses(name) != want {
			t.Errorf("Uses(%s) is not %t", name, want)
		}
	}
	if leaf := onlyLeaf(t, files.build(t, "base")); len(leaf.Objects) != 2 {
		t.Errorf("a base alone has %d objects, want 2", len(leaf.Objects))
	}
}

func TestReachesItsRepositoryAndNoFurther(t *testing.T) {
	files := overlay(onBase)
	leaf := onlyLeaf(t, files.build(t, "prod"))
	if len(leaf.Objects) != 0 || len(leaf.Unread) != 1 || !strings.HasSuffix(leaf.Unread[0].Why, "add -f base") {
		t.Errorf("with no repository: got %d objects and %+v", len(leaf.Objects), leaf.Unread)
	}
	roleOf(t, onlyLeaf(t, files.build(t, "prod", "base")))
	files[".git/HEAD"] = ""
	roleOf(t, onlyLeaf(t, files.build(t, "prod")))

	outside := filepath.Join(t.TempDir(), "app.yaml")
	if err := cmp.Or(os.WriteFile(outside, []byte(app), 0o600), os.Remove("base/app.yaml"), os.Symlink(outside, "base/app.yaml")); err != nil {
		t.Skip(err)
	}
	result, _ := Build([]string{"prod/kustomization.yaml"}, given.New([]string{"prod"}))
	if leaf := onlyLeaf(t, result); len(leaf.Objects) != 0 || len(leaf.Unread) != 1 {
		t.Errorf("through a link: got %d objects and %+v", len(leaf.Objects), leaf.Unread)
	}
}

func TestFilesAsTheyAreSaved(t *testing.T) {
	for name, save := range map[string]func(string) string{
		"CRLF": func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
		"BOM":  func(text string) string { return "\ufeff" + text },
		"UTF-16": func(text string) string {
			encoded, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
			return encoded
		},
	} {
		t.Run(name, func(t *testing.T) {
			files := overlay(onBase+"patches:\n- path: both.yaml\n", "both.yaml", accountPatch+"--- # the role\n"+rolePatch)
			for name, text := range files {
				files[name] = save(text)
			}
			if role := roleOf(t, onlyLeaf(t, files.build(t, "."))); role.Text() != prodRole || role.Origin().String() != "prod/both.yaml:14" {
				t.Errorf("got %s at %s", role.Text(), role.Origin())
			}
		})
	}
}

func TestFetchesAndRunsNothing(t *testing.T) {
	var requests atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { requests.Add(1) }))
	defer server.Close()
	programs := t.TempDir()
	ran := filepath.Join(programs, "ran")
	for _, name := range []string{"git", "helm", "docker", "function"} {
		if err := os.WriteFile(filepath.Join(programs, name), []byte("#!/bin/sh\n: > "+ran+"\n"), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	t.Setenv("PATH", programs)
	builtin := func(list, kind, fields string) string {
		return fmt.Sprintf(`%s: ["{apiVersion: builtin, kind: %s, metadata: {name: a}, %s}"]`, list, kind, fields)
	}
	for _, field := range []string{
		"bases: [URL]", "bases: [URL.git//base]", "bases: ['git@127.0.0.1:org/repo']", "bases: ['git::URL']", "bases: ['file:///org/repo']",
		"Components: [URL]", "crds: [URL]", "configurations: [URL]", "openapi: {path: URL}", "replacements: [{path: URL}]",
		"patches: [{path: URL}]", "patchesStrategicMerge: [URL]", "patchesJson6902: [{path: URL, target: {name: api}}]",
		"configMapGenerator: [{name: a, files: [key=URL]}]", "secretGenerator: [{name: a, envs: [URL]}]", "secretGenerator: [{name: a, env: URL}]",
		"generators: [URL]", "transformers: [URL]", "validators: [URL]", "generators: [function.yaml]", "transformers: [function.yaml]", "validators: [function.yaml]",
		"helmCharts: [{name: a, repo: URL}]", "helmChartInflationGenerator: [{chartName: a, chartRepoUrl: URL}]",
		builtin("transformers", "PatchTransformer", "PATH: URL"), builtin("transformers", "PatchStrategicMergeTransformer", "paths: [URL]"),
		builtin("transformers", "ReplacementTransformer", "replacements: [{path: URL}]"), builtin("transformers", "ValueAddTransformer", "targetFilePath: URL"),
		builtin("generators", "ConfigMapGenerator", "files: [URL]"), builtin("generators", "HelmChartInflationGenerator", "name: a, repo: URL"),
	} {
		t.Run(field, func(t *testing.T) {
			function := "{apiVersion: a/v1, kind: A, metadata: {name: a, annotations: {config.kubernetes.io/function: 'exec: {path: function}'}}}"
			files := overlay(onBase+strings.ReplaceAll(field, "URL", server.URL+"/hunter2/repo"), "function.yaml", function)
			leaf := onlyLeaf(t, files.build(t, "."))
			if len(leaf.Objects) != 2 || len(leaf.Unread) != 1 || strings.Contains(fmt.Sprint(leaf.Unread), "hunter2") {
				t.Fatalf("got %d objects and %+v", len(leaf.Objects), leaf.Unread)
			}
			if unread := leaf.Unread[0]; unread.NamesIdentity == strings.HasPrefix(field, "validators") || unread.Origin.Line == 0 {
				t.Errorf("got %+v", unread)
			}
		})
	}
	if _, err := os.Stat(ran); err == nil || requests.Load() > 0 {
		t.Errorf("a program ran (%t), or %d requests were made", err == nil, requests.Load())
	}
}

func TestStepsForWhatIsRemoteDoNotFailTheLeaf(t *testing.T) {
	leaf := onlyLeaf(t, overlay(`resources: [../base, "http://127.0.0.1:1/all.yaml"]
patchesStrategicMerge: [both.yaml]
replicas: [{name: remote, count: 2}]
configMapGenerator: [{name: remote, behavior: merge, literals: [a=b]}]
replacements: [{source: {name: remote}, targets: [{select: {name: api}, fieldPaths: [metadata.name]}]}]
`, "both.yaml", strings.Replace(accountPatch, "name: api", "name: remote", 1)+"---\n"+rolePatch).build(t, "."))
	if role := roleOf(t, leaf); role.Text() != prodRole {
		t.Errorf("the patch of what is at hand gave %s", role.Text())
	}
	if len(leaf.Unread) != 1 || leaf.Unread[0].What != "remote resource" {
		t.Errorf("got %+v, want the remote", leaf.Unread)
	}
}

func TestWhatDoesNotBuild(t *testing.T) {
	bomb := "a0: &a0 [hunter2, hunter2]\n"
	doubling := overlay("resources: [../0]")
	for i := range 30 {
		bomb += fmt.Sprintf("a%d: &a%[1]d [*a%d, *a%[2]d]\n", i+1, i)
		doubling[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("resources: [../%d, ../%[1]d]", i+1)
	}
	doubling["30/kustomization.yaml"] = onBase
	var copies string
	for i := range 40 {
		copies += fmt.Sprintf("- {op: copy, from: /spec, path: /spec/a%d}\n", i)
	}
	for name, test := range map[string]struct {
		files   tree
		why, at string
	}{
		"a missing file":   {overlay("resources:\n- ../base\n- gone.yaml"), "prod/gone.yaml", ":3"},
		"a loop":           {overlay("resources:\n- ../base\n- ../prod"), "includes itself", ":3"},
		"a typo":           {overlay(onBase + "patchs: []"), "no field patchs", ":1"},
		"a stray patch":    {overlay(onBase+"patches:\n- path: a.yaml", "a.yaml", "kind: Secret\nmetadata: {name: hunter2}"), "matches no object", ":3"},
		"a patch of prose": {overlay(onBase+"patches: [{path: a.yaml}]", "a.yaml", "hunter2"), "not a map", ":2"},
		"a bad literal":    {overlay(onBase + "secretGenerator:\n- {name: a, literals: [hunter2]}"), "says why", ":3"},
		"a twin":           {overlay("resources: [../base, a.yaml]", "a.yaml", app), "same object twice", ":1"},
		"aliases":          {overlay("resources: [../base, a.yaml]", "a.yaml", bomb), "limit", ":1"},
		"inline aliases":   {overlay(onBase + fmt.Sprintf("patches: [{patch: %q}]", bomb)), "limit", ":2"},
		"doubling bases":   {doubling, "limit", ":1"},
		"doubling copies":  {overlay(onBase+"patches: [{path: a.yaml, target: {kind: Deployment}}]", "a.yaml", copies), "says why", ":2"},
		"a bad schema":     {overlay(onBase+"openapi: {path: a.json}\npatches: [{path: a.yaml}]", "a.json", `{"definitions": 1}`, "a.yaml", rolePatch), "says why", ""},
	} {
		t.Run(name, func(t *testing.T) {
			leaf := onlyLeaf(t, test.files.build(t, "."))
			if len(leaf.Objects) != 0 || len(leaf.Unread) != 1 {
				t.Fatalf("got %d objects and %+v", len(leaf.Objects), leaf.Unread)
			}
			unread := leaf.Unread[0]
			isAt := strings.HasPrefix(unread.Origin.String(), "prod/kustomization.yaml"+test.at)
			if !unread.Unreadable || !isAt || !strings.Contains(unread.Why, test.why) || strings.Contains(unread.Why, "hunter2") {
				t.Errorf("got %+v", unread)
			}
		})
	}
}

func TestWarnsOfNothing(t *testing.T) {
	stderr, err := os.Create(filepath.Join(t.TempDir(), "stderr"))
	if err != nil {
		t.Fatal(err)
	}
	defer func(usual *os.File) { os.Stderr = usual; log.SetOutput(usual) }(os.Stderr)
	os.Stderr = stderr
	log.SetOutput(stderr)
	unused := "commonLabels: {a: b}\nvars: [{name: A, objref: {apiVersion: v1, kind: ServiceAccount, name: api}}]"
	roleOf(t, onlyLeaf(t, overlay(onBase+unused).build(t, ".")))
	if text, _ := os.ReadFile(stderr.Name()); len(text) > 0 || os.Stderr != stderr {
		t.Errorf("standard error is not restored, or has %q", text)
	}
}

func TestManyLeavesSideBySide(t *testing.T) {
	files := overlay(onBase)
	for i := range 3 * manyLeaves {
		files[fmt.Sprint(i, "/kustomization.yaml")] = fmt.Sprintf("resources: [../prod, a.yaml]\nnamespace: 'n%d'\npatches: [{path: b.yaml}]", i)
		files[fmt.Sprint(i, "/a.yaml")], files[fmt.Sprint(i, "/b.yaml")] = "{apiVersion: a/v1, kind: A, metadata: {name: a}}", rolePatch
	}
	openapi.ResetOpenAPI()
	result := files.build(t, ".")
	if len(result.Leaves) != 3*manyLeaves {
		t.Fatalf("got %d leaves", len(result.Leaves))
	}
	for _, leaf := range result.Leaves {
		namespace := objectOf(t, leaf, "A").Members["metadata"].Get("namespace").Text()
		if role := roleOf(t, leaf); namespace != "n"+leaf.Folder || role.File != filepath.Join(leaf.Folder, "b.yaml") {
			t.Errorf("%s has the namespace %s and the role of %s", leaf.Folder, namespace, role.File)
		}
	}
}
