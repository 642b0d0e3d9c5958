package e2e

import (
	"slices"
	"strings"
	"testing"

	"github.com/irsactl/irsactl/internal/finding"
	"github.com/irsactl/irsactl/internal/lab"
	"github.com/irsactl/irsactl/internal/lab/setups"
	"github.com/irsactl/irsactl/internal/repair"
)

const (
	getObject     = `"s3:GetObject"`
	invoiceBucket = "arn:aws:s3:::invoices"
	anInvoice     = invoiceBucket + "/2027/1.pdf"
	aQueue        = "arn:aws:sqs:eu-west-1:" + lab.AccountID + ":jobs"
)

var askForInvoice = []string{"--action", "s3:GetObject", "--resource", anInvoice}

func permitted(statements ...string) func(*setups.Scene) {
	return func(s *setups.Scene) { s.Permissions(statements...) }
}

func sceneFiles(t *testing.T, build func(*setups.Scene)) string {
	folder := t.TempDir()
	must(t, setups.Setup{Build: build}.World().WriteFiles(folder))
	return folder
}

// flat undoes a report's line breaks, and a script's comment marks.
func (o outcome) flat() outcome {
	o.out = strings.Join(strings.Fields(strings.ReplaceAll(o.out, "\n#", " ")), " ")
	return o
}

func deniedLog(t *testing.T, session, action, resource, reason string) string {
	caller := "arn:aws:sts::" + lab.AccountID + ":assumed-role/" + session
	return write(t, "pod.log", "AccessDenied: User: "+caller+" is not authorized to perform: "+action+" on resource: "+resource+" "+reason+"\n")
}

func TestDoctorJudgesAnAction(t *testing.T) {
	objects := setups.Permit(getObject, invoiceBucket+"/*")
	for name, c := range map[string]struct {
		build func(*setups.Scene)
		exit  int
		texts []string
	}{
		"allowed":        {permitted(objects), 0, []string{"the role's own policies allow s3:GetObject", "resource, organisation and endpoint policies"}},
		"bucket alone":   {permitted(setups.Permit(getObject, invoiceBucket)), 1, []string{"action-denied", "policy allows", "the nearest Allow", "could still allow it", "irsactl fix sa/api"}},
		"a Deny":         {permitted(objects, setups.Deny(objects)), 1, []string{"Statement[1] of the inline policy app denies it"}},
		"an unknown key": {permitted(strings.Replace(objects, "}", `,"Condition":{"IpAddress":{"aws:SourceIp":"10.0.0.0/8"}}}`, 1)), 3, []string{"aws:SourceIp"}},
		"unseen":         {nil, 3, []string{"get-account-authorization-details"}},
	} {
		t.Run(name, func(t *testing.T) {
			o := run(t, append([]string{"doctor", "deploy/api", "-n", "payments", "-f", sceneFiles(t, c.build)}, askForInvoice...)...)
			t.Log(o)
			o.flat().want(c.exit, c.texts...)
		})
	}
}

func TestTheActionFlagsRefuseMistakes(t *testing.T) {
	run(t, "doctor", "--demo", "--resource", anInvoice).want(2, "--resource needs --action")
	run(t, "doctor", "--demo", "--action", "s3:*").want(2, "one action")
	run(t, "fix", "--demo", "--action", "s3:GetObject", "--resource", "s3://invoices/a").want(2, "not an ARN")
}

func TestADenialIsJoinedWithThePolicies(t *testing.T) {
	const noAllow = "because no identity-based policy allows the sqs:SendMessage action"
	const bySCP = "with an explicit deny in a service control policy"
	allowed, elsewhere := setups.Permit(`"sqs:SendMessage"`, aQueue), setups.Permit(`"sqs:SendMessage"`, strings.Replace(aQueue, "eu-west-1", "us-east-1", 1))
	for name, c := range map[string]struct {
		statement, reason, text string
		severity                finding.Severity
		isOffered               bool
	}{
		"another region":   {elsewhere, noAllow, "us-east-1", finding.Error, true},
		"mended since":     {allowed, noAllow, "allow now", finding.Warning, false},
		"the organisation": {allowed, bySCP, "nothing to change in them", finding.Error, false},
		"both":             {elsewhere, bySCP, "organisation's administrators", finding.Error, false},
		"no layer":         {allowed, "", "policy of the resource", finding.Error, false},
		"a Deny":           {setups.Deny(allowed), "with an explicit deny in an identity-based policy", "denies it", finding.Error, false},
	} {
		t.Run(name, func(t *testing.T) {
			args := []string{"-f", sceneFiles(t, permitted(c.statement)), "--log", deniedLog(t, "payments-api/app", "sqs:SendMessage", aQueue, c.reason)}
			o, report := doctor(t, args...)
			if len(report.Findings) != 1 || report.Findings[0].Check != finding.ActionDenied || report.Findings[0].Severity != c.severity || !strings.Contains(o.out, c.text) {
				t.Fatalf("want one %s with %q from %s", c.severity, c.text, o)
			}
			o = run(t, append([]string{"fix", "-o", "json"}, args...)...)
			changes := parse[repair.Plan](o).Changes
			if c.isOffered != (len(changes) == 1) || slices.ContainsFunc(changes, func(c repair.Change) bool { return !c.Review }) {
				t.Fatalf("want offered %v, and only for review, from %s", c.isOffered, o)
			}
		})
	}
}

func TestALogAndAnActionMakeOneFinding(t *testing.T) {
	log := deniedLog(t, "payments-api/app", "s3:GetObject", anInvoice, "because no identity-based policy allows the s3:GetObject action")
	o, report := doctor(t, append([]string{"-f", sceneFiles(t, permitted(setups.Permit(getObject, invoiceBucket))), "--log", log}, askForInvoice...)...)
	if len(report.Findings) != 1 || len(report.Findings[0].Evidence) != 1 {
		t.Fatalf("want one finding with its evidence from %s", o)
	}
}

func TestAHybridNodeIsANode(t *testing.T) {
	log := deniedLog(t, "hybrid/mi-0123456789abcdef0", "sqs:SendMessage", aQueue, "")
	run(t, "doctor", "deploy/api", "-n", "payments", "-f", sceneFiles(t, nil), "--log", log).want(1, "role-ignored")
}

func TestFixNeverRunsANewPermission(t *testing.T) {
	folder := sceneFiles(t, permitted(setups.Permit(getObject, invoiceBucket)))
	o := run(t, "fix", "-f", folder, "--grant", setups.Who, "--action", "s3:GetObject", "--resource", invoiceBucket+"/it's\n$(touch x)${a}")
	t.Log(o)
	o.want(1, "# aws iam put-role-policy --role-name payments-api --policy-name irsactl-s3-GetObject-")
	for line := range strings.Lines(o.out) {
		if !strings.HasPrefix(line, "#") && (strings.Contains(line, "touch") || strings.Contains(line, "put-role-policy")) {
			t.Fatalf("%q would run, in %s", line, o)
		}
	}
}

func TestAnAddonsPermissions(t *testing.T) {
	const cni = "602401143452.dkr.ecr.eu-west-1.amazonaws.com/amazon-k8s-cni:v1.19.0"
	for name, c := range map[string]struct {
		image, actions string
		warns          bool
	}{
		"another policy": {cni, getObject, true},
		"IPv6":           {cni, `["ec2:Describe*","ec2:AssignIpv6Addresses"]`, false},
		"only to hop":    {cni, `"sts:AssumeRole"`, false},
		"a namesake":     {"example.test/node:1", getObject, false},
		"unseen":         {cni, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			w := lab.NewWorld()
			role := w.AddRole(lab.RoleARN("cni"), lab.Web(lab.Subject("kube-system:aws-node")))
			if c.actions != "" {
				role.Inline = map[string]string{"cni": lab.Policy(setups.Permit(c.actions, "*"))}
			}
			app := w.AddApp("kube-system", "aws-node", role.ARN)
			app.Template().Containers[0].Image = c.image
			app.Run("node-a")
			folder := t.TempDir()
			must(t, w.WriteFiles(folder))
			o, report := doctor(t, "-f", folder)
			warned := slices.ContainsFunc(report.Findings, func(f finding.Finding) bool { return f.Check == finding.AddonPermissionMissing })
			if warned != c.warns || verdictOf(report, "kube-system/aws-node") != finding.OK {
				t.Fatalf("want warned %v and ok from %s", c.warns, o)
			}
		})
	}
}

func TestMigrationMindsThePermissionPolicies(t *testing.T) {
	const assumeOnly, both = `"sts:AssumeRole"`, `["sts:AssumeRole","sts:TagSession"]`
	const root, newIssuer = "arn:aws:iam::" + lab.AccountID + ":root", "https://" + lab.OldIssuerHost
	const externalID = `,"Condition":{"StringEquals":{"sts:ExternalId":"abc"}}`
	ledger := lab.RoleARN("ledger")
	further := func(principal, trusted, allowed string) func(*setups.Scene) {
		return func(s *setups.Scene) {
			s.AddRole(ledger, `{"Effect":"Allow","Principal":{"AWS":"`+principal+`"},"Action":`+trusted+`}`)
			s.Permissions(setups.Permit(allowed, ledger))
		}
	}
	bySubject := permitted(setups.Permit(getObject, invoiceBucket+"/${"+lab.IssuerHost+":sub}/*"))
	for name, c := range map[string]struct {
		build      func(*setups.Scene)
		to, reason string
	}{
		"trust without tags":      {further(setups.APIRole, assumeOnly, getObject), "pod-identity", "trust policy does not allow it"},
		"permission without tags": {further(root, both, assumeOnly), "pod-identity", "own policies do not allow it"},
		"an external id, no tags": {further(setups.APIRole, assumeOnly+externalID, getObject), "pod-identity", "trust policy does not allow it"},
		"both take tags":          {further(root, both, both), "pod-identity", ""},
		"a role out of reach":     {further(root, assumeOnly, getObject), "pod-identity", ""},
		"a role that is not seen": {permitted(setups.Permit(both, setups.ForeignRole)), "pod-identity", "was not seen"},
		"a key of IRSA":           {bySubject, "pod-identity", "rests on the key"},
		"a key of the old issuer": {bySubject, newIssuer, "rests on the key"},
		"no key of the issuer":    {permitted(setups.Permit(getObject, "*")), newIssuer, ""},
	} {
		t.Run(name, func(t *testing.T) {
			o := run(t, "migrate", "--to", c.to, "-o", "json", "-f", sceneFiles(t, c.build))
			plan := parse[repair.Plan](o)
			status, runs := plan.ServiceAccounts[0], slices.ContainsFunc(plan.Changes, func(c repair.Change) bool { return !c.Review })
			if isHeld := c.reason != ""; isHeld == runs || isHeld == (status.State == repair.Ready) || !strings.Contains(status.Reason, c.reason) {
				t.Fatalf("want the reason %q from %s", c.reason, o)
			}
		})
	}
	run(t, "migrate", "--to", "pod-identity", "-f", sceneFiles(t, nil)).flat().want(0, "permission policies were not all seen")
}

func TestAnActionLive(t *testing.T) {
	start(t, setups.Setup{Build: permitted(setups.Permit(`"s3:Get*"`, invoiceBucket))}.World())
	log := deniedLog(t, "payments-api/app", "s3:GetObject", anInvoice, "")
	run(t, "doctor", "deploy/api", "-n", "payments", "--log", log).flat().want(1, "of the inline policy app")
	for _, command := range []string{"doctor", "probe"} {
		run(t, append([]string{command, "deploy/api", "-n", "payments"}, askForInvoice...)...).flat().want(1, "of the inline policy app")
	}
}
