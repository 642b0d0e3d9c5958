package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/irsactl/irsactl/internal/cli"
	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/setups"
)

func deniedAs(session, action, resource string) string {
	return fmt.Sprintf("api error AccessDenied: User: arn:aws:sts::111122223333:assumed-role/%s is not authorized to perform: %s on resource: %s", session, action, resource)
}

const (
	fetchFailed = "WebIdentityErr: failed to retrieve credentials\ncaused by: RequestError: send request failed\ncaused by: Post \"https://sts.eu-west-1.amazonaws.com/\": "
	retried     = "level=warn msg=retrying err=Post https://sts.eu-west-1.amazonaws.com/: connection refused\n"
	refusal     = "An error occurred (AccessDenied) when calling the AssumeRoleWithWebIdentity operation: Not authorized to perform sts:AssumeRoleWithWebIdentity"
)

var asTheNode = deniedAs("nodes/i-0123456789abcdef0", "s3:GetObject", "arn:aws:s3:::invoices/1")

func TestALogNamesTheCause(t *testing.T) {
	for name, c := range map[string]struct {
		setup, log string
		exit       int
		check      finding.CheckID
	}{
		"the node's role":         {"healthy", asTheNode, 1, finding.RoleIgnored},
		"no credentials":          {"healthy", "botocore.exceptions.NoCredentialsError: Unable to locate credentials", 1, finding.RoleIgnored},
		"a permission":            {"healthy", deniedAs("payments-api/17", "kms:Decrypt", "arn:aws:kms:eu-west-1:111122223333:key/1"), 1, finding.ActionDenied},
		"its own role again":      {"healthy", deniedAs("payments-api/17", "sts:AssumeRole", setups.APIRole), 1, finding.RoleAssumesItself},
		"no route":                {"healthy", fetchFailed + "dial tcp 203.0.113.7:443: i/o timeout", 1, finding.STSUnreachable},
		"no name":                 {"healthy", fetchFailed + "dial tcp: lookup sts.eu-west-1.amazonaws.com: no such host", 1, finding.DNSUnavailable},
		"a signer with no key":    {"healthy", "[error] [signv4] Provider returned no credentials, service=logs", 3, finding.AWSError},
		"a program's own words":   {"healthy", "[error] exporter: unable to obtain temporary AWS credentials", 3, finding.AWSError},
		"a provider's frame":      {"healthy", "System.ArgumentException: bad value\n   at Amazon.Runtime.RefreshingAWSCredentials.GenerateNewCredentials()", 3, finding.AWSError},
		"a refused signature":     {"healthy", "api error SignatureDoesNotMatch: Signature expired", 3, finding.AWSError},
		"a denial in C++":         {"healthy", "AWS Error ACCESS_DENIED during GetObject operation", 3, finding.AWSError},
		"an unsigned call":        {"healthy", "User: anonymous is not authorized to perform: es:ESHttpGet", 3, finding.AWSError},
		"a domain's own rules":    {"healthy", "no permissions for [indices:admin/get] and User [name=" + setups.APIRole + ", backend_roles=[]]", 1, finding.ActionDenied},
		"its own role, mistyped":  {"healthy", deniedAs("payments-api/17", "sts:AssumeRole", strings.Replace(setups.APIRole, "role/", "role:", 1)), 1, finding.RoleAssumesItself},
		"one lost connection":     {"healthy", `retrying, attempt 1: Post "https://sts.eu-west-1.amazonaws.com/": connection reset by peer`, 3, finding.AWSError},
		"a refusal with no code":  {"healthy", `level=error err="read index: GetObject on archive: Access Denied"`, 3, finding.AWSError},
		"a status from a bucket":  {"healthy", "cannot read 's3://invoices/a.csv' (HTTP 403)", 3, finding.AWSError},
		"an empty key":            {"healthy", "get credentials: static credentials are empty", 1, finding.RoleIgnored},
		"no signature":            {"healthy", "api error MissingAuthenticationToken: Request is missing Authentication Token", 1, finding.RoleIgnored},
		"a gateway's own fetch":   {"healthy", `[error] connect timed out, subrequest: "/aws/credentials/get"`, 3, finding.AWSError},
		"a failure told as news":  {"healthy", "[info] could not assume role using web identity", 3, finding.AWSError},
		"one retry":               {"healthy", retried, 3, finding.AWSError},
		"retries that last":       {"healthy", strings.Repeat(retried, 3), 1, finding.STSUnreachable},
		"an SDK before the agent": {"pod identity without a provider", "CredentialsError: Missing credentials in config", 1, finding.SDKUnsupported},
		"a mended refusal":        {"healthy", refusal, 3, finding.AWSError},
		"a standing refusal":      {"wrong subject", refusal, 1, finding.TrustSubjectMismatch},
		"a policy borne out":      {"no egress under an unseen CNI", fetchFailed + "dial tcp: i/o timeout", 1, finding.EgressBlocked},
		"a key that is in use":    {"static key", strings.Replace(asTheNode, "sts::111122223333:assumed-role/nodes/i-0123456789abcdef0", "iam::111122223333:user/deploy", 1), 1, finding.CredentialsShadowed},
	} {
		t.Run(name, func(t *testing.T) {
			args := []string{"deploy/api", "-n", "payments", "-f", saved(t, setups.Named(c.setup).World()), "--log", write(t, "pod.log", "card=4111 "+c.log+"\n")}
			o, report := doctor(t, args...)
			if o.want(c.exit).lacks("card=4111"); len(report.Findings) != 1 || report.Findings[0].Check != c.check || len(report.Findings[0].Evidence) == 0 {
				t.Fatalf("want only %s, with its evidence, from %s", c.check, o)
			}
			run(t, append([]string{"doctor"}, args...)...).want(c.exit, "seen:").lacks("card=4111")
		})
	}
}

func TestANoisyHealthyLogRaisesNothing(t *testing.T) {
	log := strings.Repeat(`level=error msg="AccessDenied" user=alice path=/admin status=403
ERROR: permission denied for table invoices
dial tcp 10.0.3.7:5432: i/o timeout
dial tcp: lookup redis.payments.svc.cluster.local: no such host
x509: certificate signed by unknown authority (https://partner.example.test)
pods is forbidden: User "system:serviceaccount:payments:api" cannot list resource "pods"
jwt: token is expired
2026-01-01T10:00:00.000Z	debug	detect	no EC2 IMDS role found
[2026/01/01 10:00:00] [debug] [aws] could not load AWS credentials from the profile
{"level":20,"msg":"CredentialsProviderError: no profile"}
DEBUG AwsRegionProviderChain - Unable to load region from a provider
software.amazon.awssdk.core.exception.SdkClientException: Unable to contact EC2 metadata service.
ERROR GET http://minio.storage:9000/a: InvalidAccessKeyId
level=warn msg="login of alice: Access Denied"
ERROR GET /admin (HTTP 403)
ERROR 403 MissingAuthenticationTokenException: Missing Authentication Token
WARN EC2MetadataUtils - Unable to retrieve the requested metadata (/latest/meta-data/instance-id)
@aws-sdk/credential-provider-node - defaultProvider::fromEnv
CredentialsProviderError: Unable to find environment variable credentials.
INFO botocore.credentials Found credentials in environment variables.
INFO assumed arn:aws:sts::111122223333:assumed-role/payments-api/17
`, 200)
	run(t, "doctor", "deploy/api", "-n", "payments", "-f", saved(t, setups.Named("healthy").World()), "--log", write(t, "pod.log", log)).want(0).lacks("seen:")
}

func TestTheFlagsOfEvidence(t *testing.T) {
	folder := saved(t, mixed())
	piped := func(log string, args ...string) outcome {
		return runWith(t.Context(), t, cli.Environment{In: strings.NewReader(log)}, append([]string{"doctor", "-f", folder, "--log", "-"}, args...)...)
	}
	old := time.Now().Add(-3*time.Hour).UTC().Format(time.RFC3339) + " " + asTheNode
	piped(old, "deploy/api", "-n", "payments").want(1, "role-ignored", "ago")
	piped(old, "deploy/api", "-n", "payments", "--since", "2h").want(0)
	piped("", "deploy/api", "-n", "payments").want(0, "standard input is empty")
	// With no target, the role in the error picks the identity, and an error with no role is nobody's.
	piped(deniedAs("cart/17", "s3:PutObject", "arn:aws:s3:::carts/1"), "-n", "shop").want(1, "role cart may not call s3:PutObject")
	piped(asTheNode, "-A", "--ignore", "trust-subject-mismatch").want(3, "names no role of a chain")
	piped(old, "-f", "-").want(2, "cannot both read")
	run(t, "doctor", "-f", folder, "--cloudtrail").want(2, "add --live")
	run(t, "doctor", "-f", folder, "--log", "absent.log").want(2, "cannot read absent.log")
}

// TestSavedScenarios runs folders that each have a command, its files in "in", and perhaps the target's log.
func TestSavedScenarios(t *testing.T) {
	root := os.Getenv("IRSACTL_SCENARIOS")
	if root == "" {
		t.Skip("IRSACTL_SCENARIOS is not set")
	}
	text, err := os.ReadFile(filepath.Join(root, "expected.json"))
	must(t, err)
	var expected map[string]struct{ Command, Want string }
	must(t, json.Unmarshal(text, &expected))
	for name, answer := range expected {
		wantAnswer := func(t *testing.T, command string) {
			o, report := doctor(t, strings.Fields(command)[2:]...)
			found := []string{"ok"}
			if o.exit != 0 {
				found = nil
			}
			for _, fault := range report.Findings {
				found = append(found, string(fault.Check))
			}
			if !slices.Equal(found, []string{answer.Want}) {
				t.Fatalf("want only %s from %s", answer.Want, o)
			}
		}
		folder := filepath.Join(root, name)
		t.Run(name+"/files", func(t *testing.T) {
			t.Chdir(folder)
			wantAnswer(t, answer.Command)
		})
		t.Run(name+"/live", func(t *testing.T) {
			w, err := lab.ReadWorld(filepath.Join(folder, "in"))
			must(t, err)
			log, _ := os.ReadFile(filepath.Join(folder, "pod.log")) // Not every scenario has one.
			for _, object := range w.Objects {
				if pod, isPod := object.(*corev1.Pod); isPod && strings.Contains(answer.Command+" ", "-n "+pod.Namespace+" ") {
					// The kubelet dates each line, whatever date is in it.
					w.SetLog(pod, lab.Log{Current: " " + strings.ReplaceAll(string(log), "\n", "\n ")})
				}
			}
			start(t, w)
			wantAnswer(t, strings.NewReplacer("-f in", "", "--log pod.log", "").Replace(answer.Command))
		})
	}
}

func TestATargetsLogIsReadUnlessItIsRefused(t *testing.T) {
	start(t, setups.Setup{Build: func(s *setups.Scene) { s.SetLog(s.RunOn("node-a"), lab.Log{Current: "card=4111 " + asTheNode}) }}.World())
	run(t, "doctor", "deploy/api", "-n", "payments").want(1, "role-ignored", "ago").lacks("card=4111")
	run(t, "doctor", "deploy/api", "-n", "payments", "--no-logs").want(0)
	run(t, "snapshot").want(0).lacks("card=4111")
}

func TestAFailingPodWithNoAWSErrorIsOnlyANote(t *testing.T) {
	w := setups.Setup{Build: func(s *setups.Scene) {
		waiting := corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "CrashLoopBackOff"}}
		s.RunOn("node-a").Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "app", State: waiting}}
	}}.World()
	run(t, "doctor", "-f", saved(t, w)).want(0, "note[pod-failing]", "CrashLoopBackOff")
}
