package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// The sample is a new cluster with the services api and worker. Each is a module that calls another.
const (
	sampleSource      = "testdata/terraform/pairs/nested-modules"
	samplePlan        = "testdata/terraform/pairs/plans/nested-modules-ok.json"
	modulesPerService = 2
)

// terraform times doctor on folders of source with a plan, beside trivy and as the plan grows.
func terraform(folder string) error {
	s := &session{env: []string{"HTTPS_PROXY=http://127.0.0.1:1", "HTTP_PROXY=http://127.0.0.1:1"}}
	for _, instances := range []int{4, 100, 1000, 10000} {
		project := filepath.Join(folder, fmt.Sprint("terraform-", instances))
		s.first, s.err = 0, cmp.Or(s.err, writeProject(project, instances/modulesPerService))
		doctor := s.time(fmt.Sprintf("terraform: doctor, %d module instances", instances), *runs, *binary, "doctor", "-f", project)
		if instances <= 100 {
			trivy := s.time(fmt.Sprintf("terraform: trivy config, %d module instances", instances), min(*runs, 3), "trivy", "config", "--quiet",
				"--skip-check-update", "--skip-version-check", "--disable-telemetry", "--cache-dir", filepath.Join(folder, "trivy"), project)
			wantQuarterOfMemory(doctor, trivy)
		}
	}
	holdFolder(folder)
	return s.err
}

// writeProject writes the sample's source and plan, with so many services in place of its two.
func writeProject(folder string, services int) error {
	var names, quoted []string
	for i := range services {
		names = append(names, fmt.Sprint("app-", i))
		quoted = append(quoted, strconv.Quote(names[i]))
	}
	source, sourceErr := os.ReadFile(filepath.Join(sampleSource, "main.tf"))
	plan, planErr := os.ReadFile(samplePlan)
	if err := cmp.Or(sourceErr, planErr, os.CopyFS(folder, os.DirFS(sampleSource))); err != nil {
		return err
	}
	source = bytes.Replace(source, []byte(`"api", "worker"`), []byte(strings.Join(quoted, ", ")), 1)
	plan, err := multiplyServices(plan, names)
	return cmp.Or(err, os.WriteFile(filepath.Join(folder, "main.tf"), source, 0o600), os.WriteFile(filepath.Join(folder, "plan.json"), plan, 0o600))
}

// multiplyServices repeats, for each name, the items of a plan's lists that belong to api, and drops those of worker.
func multiplyServices(value json.RawMessage, names []string) (json.RawMessage, error) {
	var items []json.RawMessage
	if bytes.HasPrefix(value, []byte("[")) && json.Unmarshal(value, &items) == nil {
		multiplied := []json.RawMessage{}
		for _, item := range items {
			if bytes.Contains(item, []byte(`module.service[\"api\"]`)) {
				for _, name := range names {
					multiplied = append(multiplied, renameService(item, name))
				}
			} else if !bytes.Contains(item, []byte(`module.service[\"worker\"]`)) {
				multiplied = append(multiplied, item)
			}
		}
		return json.Marshal(multiplied)
	}
	var fields map[string]json.RawMessage
	if !bytes.HasPrefix(value, []byte("{")) {
		return value, nil
	}
	err := json.Unmarshal(value, &fields)
	for name, field := range fields {
		if err == nil {
			fields[name], err = multiplyServices(field, names)
		}
	}
	if err != nil {
		return nil, err
	}
	return json.Marshal(fields)
}

func renameService(item json.RawMessage, name string) json.RawMessage {
	for _, around := range []string{`"%s\"`, `"%s"`, `:%s"`, `-%s-`} {
		item = bytes.ReplaceAll(item, fmt.Appendf(nil, around, "api"), fmt.Appendf(nil, around, name))
	}
	return item
}
