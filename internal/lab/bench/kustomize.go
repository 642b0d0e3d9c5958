package main

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/irsactl/irsactl/internal/lab"
)

const overlayCount = 200

// baseService is a ServiceAccount, a Deployment and a Service, and rolePatch is how an overlay binds it.
const (
	baseService = `---
apiVersion: v1
kind: ServiceAccount
metadata: {name: %[1]s}
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: %[1]s}
spec:
  selector: {matchLabels: {app: %[1]s}}
  template:
    metadata: {labels: {app: %[1]s}}
    spec:
      serviceAccountName: %[1]s
      containers:
        - {name: main, image: "%[1]s:1", envFrom: [{configMapRef: {name: settings}}]}
---
apiVersion: v1
kind: Service
metadata: {name: %[1]s}
spec: {selector: {app: %[1]s}, ports: [{port: 80}]}
`
	rolePatch = `apiVersion: v1
kind: ServiceAccount
metadata:
  name: api
  annotations:
    eks.amazonaws.com/role-arn: arn:aws:iam::111122223333:role/api-%d
`
	overlay = `resources: [../../base]
namespace: team-%[1]d
namePrefix: team-%[1]d-
patches: [{path: role.yaml}]
configMapGenerator: [{name: settings, literals: [AWS_REGION=eu-west-1]}]
`
)

// kustomize times `kustomize build` on each of many overlays, and then doctor on them all.
func kustomize(folder string) error {
	folder = filepath.Join(folder, "kustomize")
	files := map[string]string{
		"base/kustomization.yaml": "resources: [services.yaml]\n",
		"base/services.yaml":      fmt.Sprintf(baseService, "api") + fmt.Sprintf(baseService, "worker"),
	}
	for i := range overlayCount {
		files[fmt.Sprintf("overlays/%d/kustomization.yaml", i)] = fmt.Sprintf(overlay, i)
		files[fmt.Sprintf("overlays/%d/role.yaml", i)] = fmt.Sprintf(rolePatch, i)
	}
	program, err := lab.Program("kustomize")
	for name, text := range files {
		path := filepath.Join(folder, name)
		err = cmp.Or(err, os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(text), 0o600))
	}
	s := &session{err: err}
	s.time(fmt.Sprintf("kustomize: build on each of %d overlays", overlayCount), min(*runs, 3),
		"sh", "-ec", `for overlay in "$1"/overlays/*; do "$0" build "$overlay"; done`, program, folder)
	s.time(fmt.Sprintf("kustomize: doctor, %d overlays", overlayCount), *runs, *binary, "doctor", "--allow-unknown", "-f", folder)
	return s.err
}
