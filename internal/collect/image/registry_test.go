package image

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/lab"
)

// isolate gives a test Docker credentials of its own, and no way off loopback.
func isolate(t *testing.T) string {
	folder := t.TempDir()
	for _, variable := range []string{"DOCKER_CONFIG", "HOME", "XDG_RUNTIME_DIR", "XDG_CONFIG_HOME"} {
		t.Setenv(variable, folder)
	}
	t.Setenv("HTTPS_PROXY", "http://127.0.0.1:1")
	t.Setenv("HTTP_PROXY", "http://127.0.0.1:1")
	return folder
}

func TestReadTakesTheRunningDigestAndTheNodesArchitecture(t *testing.T) {
	isolate(t)
	r := lab.NewRegistry(t, "", "")
	app, running := r.Push("app:1", botocore("1.0.0"))
	r.Push("app:1", botocore("2.0.0"))
	config, err := lab.Image(t, botocore("2.0.0")).ConfigName()
	must(t, err)
	multi, _ := r.PushIndex("multi:1", map[string]lab.Layer{"amd64": botocore("1.0.0"), "arm64": botocore("2.0.0")})
	for wanted, want := range map[facts.ImageRef]string{
		{Name: app}: "=2.0.0",
		{Name: app, Digest: "docker-pullable://app@" + running}:  "=1.0.0",
		{Name: app, Digest: config.String()}:                     "=2.0.0",
		{Name: app, Digest: "sha256:" + strings.Repeat("0", 64)}: "no longer has",
		{Name: multi}:                        "=1.0.0",
		{Name: multi, Architecture: "arm64"}: "=2.0.0",
		{Name: multi, Architecture: "s390x"}: "node's architecture",
		{Name: r.Host + "/none:1"}:           "does not have",
		{Name: "${IMAGE}"}:                   "not a valid reference",
	} {
		if got := Read(t.Context(), []facts.ImageRef{wanted}, Options{})[0]; !strings.Contains(listed(got.Packages)+got.Gap, want) {
			t.Errorf("%v: got %+v, want %s", wanted, got, want)
		}
	}
}

func TestASharedLayerIsReadOnce(t *testing.T) {
	isolate(t)
	r := lab.NewRegistry(t, "", "")
	a, _ := r.Push("a:1", botocore("1.0.0"))
	b, _ := r.Push("b:1", botocore("1.0.0"), lab.Layer{".wh.py": ""})
	told := 0
	images := Read(t.Context(), []facts.ImageRef{{Name: a}, {Name: b}, {Name: a}}, Options{Progress: func(string) { told++ }})
	if len(images) != 2 || told != 2 || r.BlobReads.Load() != 2 || len(images[0].Packages) != 1 || len(images[1].Packages) != 0 {
		t.Errorf("%d reads, %d told: %+v", r.BlobReads.Load(), told, images)
	}
}

func TestDockersLoginIsUsed(t *testing.T) {
	folder := isolate(t)
	r := lab.NewRegistry(t, "me", "right")
	app, _ := r.Push("app:1", botocore("1.0.0"))
	for password, want := range map[string]string{"wrong": "refuses access", "right": "=1.0.0"} {
		config := fmt.Appendf(nil, `{"auths":{%q:{"username":"me","password":%q}}}`, r.Host, password)
		must(t, os.WriteFile(filepath.Join(folder, "config.json"), config, 0o600))
		if got := Read(t.Context(), []facts.ImageRef{{Name: app}}, Options{})[0]; !strings.Contains(listed(got.Packages)+got.Gap, want) {
			t.Errorf("%s: %+v", password, got)
		}
	}
}

func TestTheAWSLoginGoesOnlyToECR(t *testing.T) {
	isolate(t)
	k := keychain{ctx: t.Context(), logins: map[string]authn.Authenticator{}}
	k.ecr = func(_ context.Context, account, region string) (string, string, error) {
		if region == "eu-west-2" {
			return "", "", errors.New("denied")
		}
		return account, region, nil
	}
	for host, want := range map[string]string{
		"111122223333.dkr.ecr.eu-west-1.amazonaws.com":                "111122223333eu-west-1",
		"111122223333.dkr.ecr.cn-north-1.amazonaws.com.cn":            "111122223333cn-north-1",
		"111122223333.dkr.ecr-fips.us-gov-west-1.amazonaws.com":       "111122223333us-gov-west-1",
		"111122223333.dkr-ecr-fips.us-east-1.on.aws":                  "111122223333us-east-1",
		"111122223333.dkr-ecr.cn-north-1.on.amazonwebservices.com.cn": "111122223333cn-north-1",
		"111122223333.dkr.ecr.eu-isoe-west-1.cloud.adc-e.uk":          "111122223333eu-isoe-west-1",
		"111122223333.dkr.ecr.us-isof-south-1.csp.hci.ic.gov":         "111122223333us-isof-south-1",
		"public.ecr.aws": "",
		"111122223333.dkr.ecr.eu-west-2.amazonaws.com":         "cannot log in to ECR: denied",
		"111122223333.dkr.ecr.eu-west-1.amazonaws.com.example": "",
		"111122223333.dkr.ecr.s3-us-west-2.amazonaws.com":      "",
	} {
		registry, err := name.NewRegistry(host)
		must(t, err)
		login, refused := k.Resolve(registry)
		config, err := login.Authorization()
		must(t, err)
		got := config.Username + config.Password
		if refused != nil {
			got = gap(refused)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", host, got, want)
		}
	}
}

func TestSavedImages(t *testing.T) {
	const tag = "r.example/app:1"
	layers := []lab.Layer{botocore("1.0.0"), {".wh.py": ""}, botocore("2.0.0")}
	config, err := lab.Image(t, layers...).ConfigName()
	must(t, err)
	check := func(images []facts.Image, err error) {
		t.Helper()
		if err != nil || len(images) != 1 || listed(images[0].Packages) != "botocore=2.0.0 in /py" ||
			!slices.Contains(images[0].Names, tag) || !slices.Contains(images[0].Digests, config.String()) {
			t.Errorf("got %+v, %v", images, err)
		}
	}
	saved := filepath.Join(t.TempDir(), "app.tar")
	lab.SaveImage(t, saved, tag, layers...)
	file, err := os.Open(saved)
	must(t, err)
	defer func() { _ = file.Close() }()
	check(ReadArchive(t.Context(), file, saved))

	folder := t.TempDir()
	written, err := layout.Write(folder, empty.Index)
	must(t, err)
	must(t, written.AppendImage(lab.Image(t, layers...), layout.WithAnnotations(map[string]string{"io.containerd.image.name": tag})))
	check(ReadLayout(t.Context(), folder))

	files := lab.Layer{}
	blobs, err := filepath.Glob(folder + "/blobs/sha256/*")
	must(t, err)
	for _, path := range append(blobs, folder+"/index.json") {
		content, err := os.ReadFile(path)
		must(t, err)
		files[strings.TrimPrefix(path, folder+"/")] = string(content)
	}
	docker, err := os.ReadFile(saved)
	must(t, err)
	for _, content := range [][]byte{docker, gzipped(t, docker), files.Tar(t)} {
		if !IsArchive(content[:min(len(content), HeadSize)]) {
			t.Error("not recognised")
		}
		check(ReadArchive(t.Context(), bytes.NewReader(content), "-"))
	}
	if _, err := ReadArchive(t.Context(), bytes.NewReader(docker[:2000]), "-"); err == nil {
		t.Error("an archive that is cut off was accepted")
	}
	if IsArchive(gzipped(t, lab.Layer{"chart/Chart.yaml": ""}.Tar(t))) {
		t.Error("a chart was taken for an image")
	}
}

func TestTheImageIsFoundAmongArtifactsAndNestedIndexes(t *testing.T) {
	isolate(t)
	layer := lab.Layer{"site-packages/botocore-1.35.0.dist-info/METADATA": "Name: botocore\nVersion: 1.35.0\n"}
	image, _ := lab.NewRegistry(t, "", "").PushWithArtifacts("api:1", layer)
	if got := Read(t.Context(), []facts.ImageRef{{Name: image}}, Options{})[0]; got.Gap != "" || len(got.Packages) != 1 {
		t.Errorf("got %+v", got)
	}
}
