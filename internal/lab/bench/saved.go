package main

import (
	"bufio"
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"sigs.k8s.io/yaml"

	"github.com/irsactl/irsactl/internal/lab"
)

// saved times the commands that read files.
func saved(folder string) error {
	in := func(name string) string { return filepath.Join(folder, name) }
	world := lab.Generate(lab.Sizes[2])
	err := cmp.Or(os.Mkdir(in("aws"), 0o700), world.WriteFiles(in("aws")), os.Rename(in("aws/kubectl-get.json"), in("dump.json")),
		toYAML(in("dump.json"), in("dump.yaml")), writePlan(in("plan.json")), writeLog(in("rare.log"), 1000), writeLog(in("dense.log"), 1))
	s := &session{err: err}
	s.time("files: json.Unmarshal of the large dump", *runs, *baseline, "unmarshal", in("dump.json"))
	s.time("files: doctor, JSON", *runs, *binary, "doctor", "-f", in("dump.json"), "-f", in("aws"))
	s.time("files: doctor, YAML", *runs, *binary, "doctor", "-f", in("dump.yaml"), "-f", in("aws"))
	for _, command := range []string{"access", "audit", "audit -o html", "fix", "migrate --to pod-identity"} {
		s.time("files: "+command+", JSON", *runs, slices.Concat([]string{*binary}, strings.Fields(command), []string{"-f", in("dump.json"), "-f", in("aws")})...)
	}
	s.first = 0
	s.time("files: doctor, a plan of 5,000 resources", *runs, *binary, "doctor", "-f", in("plan.json"), "-f", in("aws/describe-cluster.json"))
	for _, log := range []string{"rare", "dense"} {
		s.first = 0
		s.time("log: grep -c, 1 GB, "+log, *runs, "grep", "-c", "authentication.k8s.io/stale-token", in(log+".log"))
		s.time("log: stale-tokens, "+log, *runs, *binary, "stale-tokens", "-f", in(log+".log"))
	}
	s.first = 0
	help := s.time("start-up: --help", 20, *binary, "--help")
	s.time("start-up: decode", 20, *binary, "decode", "eyJhbGciOiJub25lIn0.eyJzdWIiOiJhIn0.")
	if kubectl, err := lab.Program("kubectl"); err == nil {
		s.time("start-up: kubectl version --client", 20, kubectl, "version", "--client")
	}
	if *peer != "" {
		wantTime(help, 1, s.time("start-up: peer --help", 20, strings.Fields(*peer)[0], "--help"))
	}
	holdFolder(folder)
	return s.err
}

func toYAML(from, to string) error {
	text, err := os.ReadFile(from)
	if err == nil {
		text, err = yaml.JSONToYAML(text)
	}
	return cmp.Or(err, os.WriteFile(to, text, 0o600))
}

// writePlan writes 2,500 modules, each of which creates a role and associates it.
func writePlan(path string) error {
	const module = `{"source":"./app","module":{"resources":[{"address":"aws_iam_role.this","mode":"managed","type":"aws_iam_role","name":"this"},
{"address":"aws_eks_pod_identity_association.this","mode":"managed","type":"aws_eks_pod_identity_association","name":"this",
"expressions":{"role_arn":{"references":["aws_iam_role.this.arn","aws_iam_role.this"]}}}]}}`
	const change = `{"address":"module.app%[1]d.%[2]s.this","module_address":"module.app%[1]d","mode":"managed","type":%[2]q,"name":"this",
"change":{"actions":["create"],"before":null,"after":%[3]s,"after_unknown":{"arn":true,"role_arn":true}}}`
	var changes, calls []string
	for i := range 2500 {
		changes = append(changes,
			fmt.Sprintf(change, i, "aws_iam_role", fmt.Sprintf(`{"name":"app-%d","path":"/","assume_role_policy":%q}`, i, lab.Policy(lab.Pods("")))),
			fmt.Sprintf(change, i, "aws_eks_pod_identity_association", fmt.Sprintf(`{"cluster_name":"prod","namespace":"team","service_account":"app-%d"}`, i)))
		calls = append(calls, fmt.Sprintf(`"app%d":%s`, i, module))
	}
	return os.WriteFile(path, fmt.Appendf(nil, `{"format_version":"1.2","resource_changes":[%s],"configuration":{"root_module":{"module_calls":{%s}}}}`,
		strings.Join(changes, ","), strings.Join(calls, ",")), 0o600)
}

// writeLog writes 1 GB of audit events, of which one in every so many is stale.
func writeLog(path string, every int) error {
	const event = `{"kind":"Event","apiVersion":"audit.k8s.io/v1","level":"Metadata","auditID":"%08x-7c1e-4b7a-9d53-1f0e2d3c4b5a","stage":"ResponseComplete",` +
		`"requestURI":"/api/v1/namespaces/team-%[2]d/configmaps?limit=500&resourceVersion=%[1]d","verb":"list","user":{"username":"system:serviceaccount:team-%[2]d:app",` +
		`"uid":"0f1e2d3c-4b5a-6978-8796-a5b4c3d2e1f0","groups":["system:serviceaccounts","system:serviceaccounts:team-%[2]d","system:authenticated"],` +
		`"extra":{"authentication.kubernetes.io/pod-name":["app-6d5f7c9b8-x2x4z"],"authentication.kubernetes.io/pod-uid":["8796a5b4-c3d2-e1f0-0f1e-2d3c4b5a6978"]}},` +
		`"sourceIPs":["10.0.1.7"],"userAgent":"OpenAPI-Generator/11.0.0/python","objectRef":{"resource":"configmaps","namespace":"team-%[2]d","apiVersion":"v1"},` +
		`"responseStatus":{"metadata":{},"code":200},"requestReceivedTimestamp":"2027-01-01T10:00:00.000000Z","stageTimestamp":"2027-01-01T10:00:00.004000Z",` +
		`"annotations":{%[3]s"authorization.k8s.io/decision":"allow","authorization.k8s.io/reason":"RBAC: allowed by RoleBinding \"app\" of Role \"app\""}}` + "\n"
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	out := bufio.NewWriter(file)
	for i, size := 0, 0; size < 1e9 && err == nil; i++ {
		var n int
		stale, team := "", i/every%50
		if i%every == 0 {
			stale = fmt.Sprintf(`"authentication.k8s.io/stale-token":"subject: system:serviceaccount:team-%d:app, seconds after warning threshold: %d",`, team, i)
		}
		n, err = fmt.Fprintf(out, event, i, team, stale)
		size += n
	}
	return cmp.Or(err, out.Flush(), file.Close())
}
