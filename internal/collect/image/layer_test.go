package image

import (
	"archive/zip"
	"bytes"
	"context"
	"debug/buildinfo"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/sdk"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func jar(t testing.TB, method uint16, files lab.Layer) string {
	var out bytes.Buffer
	archive := zip.NewWriter(&out)
	for name, text := range files {
		w, err := archive.CreateHeader(&zip.FileHeader{Name: name, Method: method})
		must(t, err)
		_, err = io.WriteString(w, text)
		must(t, err)
	}
	must(t, archive.Close())
	return out.String()
}

func gzipped(t testing.TB, content []byte) []byte {
	var out bytes.Buffer
	w := gzip.NewWriter(&out)
	_, err := w.Write(content)
	must(t, err)
	must(t, w.Close())
	return out.Bytes()
}

func botocore(version string) lab.Layer {
	return lab.Layer{"py/botocore-" + version + ".dist-info/METADATA": "Name: botocore\nVersion: " + version + "\n"}
}

func listed(packages []facts.Package) string {
	var words []string
	for _, p := range packages {
		words = append(words, p.Name+"="+p.Version+" in "+p.Path)
	}
	return strings.Join(words, ", ")
}

func found(contents ...[]byte) ([]facts.Package, error) {
	var layers []*layer
	for _, content := range contents {
		l, err := readLayer(context.Background(), bytes.NewReader(content))
		if err != nil {
			return nil, err
		}
		layers = append(layers, l)
	}
	return flatten(layers)
}

func samples(t testing.TB) map[string]lab.Layer {
	auth := jar(t, zip.Deflate, lab.Layer{"META-INF/maven/software.amazon.awssdk/auth/pom.properties": "#Maven\nversion=2.20.1\n"})
	nested := auth
	for range MaxNesting + 2 {
		nested = jar(t, zip.Deflate, lab.Layer{"a.jar": nested + strings.Repeat("a", 4096)})
	}
	return map[string]lab.Layer{
		"botocore=1.31.0 in /py": botocore("1.31.0"),
		"aws-sdk=2.1.0 in /a_b":  {"a\x1bb/node_modules/x/node_modules/aws-sdk/package.json": `{"version":"2.1.0"}`},
		"aws-sdk= in /":          {"node_modules/aws-sdk/package.json": `{"version":"2; rm"}`},
		"aws-sdk=2.2.0 in /a":    {"a/.yarn/cache/aws-sdk-npm-2.2.0-ab-cd.zip": ""},
		"":                       {"node_modules/kubernetes/package.json": `{"version":"1.0.0"}`, "bad.jar": "PK\x03\x04"},

		"aws-sdk-core=3.1.0 in /g":                    {"g/specifications/aws-sdk-core-3.1.0.gemspec": ""},
		"awscli=2.13.0 in /aws-cli/v2/2.13.0":         {"aws-cli/v2/2.13.0/dist/aws": ""},
		"AWSSDK.Core=3.7.1 in /a, AWSSDK.S3= in /a":   {"a/x.deps.json": `{"libraries":{"AWSSDK.Core/3.7.1":{"a":1}}}`, "a/AWSSDK.S3.dll": ""},
		"AWSSDK.Core=3.7 in /a":                       {"a/AWSSDK.Core.dll": fileVersionKey + "\x00\x003\x00.\x007\x00\x00\x00"},
		"software.amazon.awssdk:auth=2.20.1 in /lib":  {"lib/auth.jar": auth},
		"software.amazon.awssdk:auth=2.20.1 in /boot": {"boot/a.jar": jar(t, zip.Store, lab.Layer{"BOOT-INF/lib/auth.jar": auth})},
		"software.amazon.awssdk:auth=2.20.1 in /a.ear, software.amazon.awssdk:sts= in /a.ear": {
			"a.ear": jar(t, zip.Deflate, lab.Layer{"a.war": jar(t, zip.Deflate, lab.Layer{"auth.jar": auth, "x/StsClient.class": ""})}),
		},
		"com.amazonaws:aws-java-sdk-bundle=1.12.262 in /": {"aws-java-sdk-bundle-1.12.262.jar": ""},
		"it is past the limit of 4 nested archives":       {"a.jar": nested},
		sdk.GoV1 + "=v1.40.0 in /go": {
			"go": "\x7fELF" + modulesStart + "path\tx\ndep\t" + sdk.GoV1 + "\tv1.50.0\n=>\t" + sdk.GoV1 + "\tv1.40.0\th1:x\n\n" + modulesEnd,
		},
	}
}

func TestEachEcosystemUnderEachCompression(t *testing.T) {
	encoder, err := zstd.NewWriter(nil)
	must(t, err)
	for want, files := range samples(t) {
		plain := files.Tar(t)
		for _, content := range [][]byte{plain, gzipped(t, plain), encoder.EncodeAll(plain, nil)} {
			packages, err := found(content)
			got := listed(packages)
			if err != nil {
				got = gap(err)
			}
			if got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	}
}

func TestARealGoProgramAgreesWithTheStandardLibrary(t *testing.T) {
	source, built := filepath.Join(t.TempDir(), "main.go"), filepath.Join(t.TempDir(), "app")
	must(t, os.WriteFile(source, []byte("package main\nimport _ \""+sdk.GoV2Config+"\"\nfunc main() {}\n"), 0o600))
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-s -w", "-o", built, source)
	build.Env = append(os.Environ(), "GOOS=linux", "GOPROXY=off")
	if said, err := build.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, said)
	}
	program, err := os.ReadFile(built)
	must(t, err)
	info, err := buildinfo.ReadFile(built)
	must(t, err)
	packages, err := found(lab.Layer{"app": string(program)}.Tar(t))
	must(t, err)
	if want := tidy(goPackages("/app", info.Deps)); len(want) == 0 || !slices.Equal(packages, want) {
		t.Errorf("got %v, want %v", packages, want)
	}
}

func TestHigherLayersHideLowerOnes(t *testing.T) {
	for upper, stays := range map[string]bool{
		".wh.py": false, "py/.wh..wh..opq": false, ".wh..wh..opq": false, "py": false, "py/botocore-1.0.0.dist-info/.wh.METADATA": false,
		".wh.p": true, "py/other": true, "px/.wh..wh..opq": true,
	} {
		packages, err := found(botocore("1.0.0").Tar(t), lab.Layer{upper: ""}.Tar(t))
		if err != nil || (len(packages) == 1) != stays {
			t.Errorf("under %s: %v, %v", upper, packages, err)
		}
	}
	replacing := botocore("2.0.0")
	replacing["py/.wh..wh..opq"] = ""
	if packages, _ := found(botocore("1.0.0").Tar(t), replacing.Tar(t)); listed(packages) != "botocore=2.0.0 in /py" {
		t.Errorf("an opaque folder keeps only its own layer's files, got %v", packages)
	}
}

func TestABombIsStopped(t *testing.T) {
	member := gzipped(t, make([]byte, 16<<20))
	if _, err := found(bytes.Repeat(member, 200)); err == nil || !strings.Contains(gap(err), "times its packed size") {
		t.Errorf("got %v", err)
	}
}

func FuzzLayer(f *testing.F) {
	for _, files := range samples(f) {
		for name, text := range files {
			f.Add(name, []byte(text))
		}
		f.Add("whole", files.Tar(f))
	}
	f.Fuzz(func(t *testing.T, name string, content []byte) {
		packages, _ := found(content)
		if name != "" && !strings.Contains(name, "\x00") && !strings.HasSuffix(name, "/") {
			inside, _ := found(lab.Layer{name: string(content)}.Tar(t))
			packages = append(packages, inside...)
		}
		_, _ = ReadArchive(t.Context(), bytes.NewReader(content), "-")
		for _, p := range packages {
			if len(p.Path) > maxShownPath || strings.ContainsAny(p.Name+p.Version+p.Path, " \n\x1b$`'\"") {
				t.Errorf("out of shape: %q", p)
			}
		}
	})
}

func BenchmarkLayer(b *testing.B) {
	self, err := os.Executable()
	must(b, err)
	program, err := os.ReadFile(self)
	must(b, err)
	plain := lab.Layer{"app": string(program)}.Tar(b)
	packed := gzipped(b, plain)
	b.SetBytes(int64(len(plain)))
	for b.Loop() {
		_, err := found(packed)
		must(b, err)
	}
}
