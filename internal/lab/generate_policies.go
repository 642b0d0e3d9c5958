package lab

import (
	"fmt"
	"time"
)

// generatedAWSPolicies are short stand-ins for managed policies that many roles share.
var generatedAWSPolicies = []struct {
	name    string
	actions []string
}{
	{"AmazonS3ReadOnlyAccess", []string{"s3:Get*", "s3:List*"}},
	{"AmazonSQSFullAccess", []string{"sqs:*"}},
	{"AWSXRayDaemonWriteAccess", []string{"xray:PutTraceSegments", "xray:PutTelemetryRecords"}},
	{"CloudWatchAgentServerPolicy", []string{"cloudwatch:PutMetricData", "logs:PutLogEvents", "logs:CreateLogStream"}},
}

const (
	rolesPerTeam = 20
	accountTrust = `{"Effect":"Allow","Principal":{"AWS":"arn:aws:iam::` + AccountID + `:root"},"Action":"sts:AssumeRole"}`
)

func arnIn(service, resource string) string {
	return "arn:aws:" + service + ":" + Region + ":" + AccountID + ":" + resource
}

// addPolicies gives every role an inline policy and its team's managed one, and some one of AWS's or
// a boundary. The first bound roles are those of the apps.
func (w *World) addPolicies(bound int) {
	var shared []string
	for _, managed := range generatedAWSPolicies {
		shared = append(shared, w.AddManagedPolicy(AWSPolicyARN(managed.name), Allow("*", managed.actions...)))
	}
	lambda := w.AddManagedPolicy(AWSPolicyARN("service-role/AWSLambdaBasicExecutionRole"), Allow("*", "logs:CreateLogStream", "logs:PutLogEvents"))
	boundary := w.AddManagedPolicy(PolicyARN("workload-boundary"), `{"Effect":"Allow","NotAction":["iam:*","organizations:*"],"Resource":"*"}`)
	today := time.Now().Truncate(24 * time.Hour)
	for i, role := range w.Home().Roles {
		name, team := role.Name(), fmt.Sprint("team-", i/rolesPerTeam)
		role.Put("own-data", Allow("arn:aws:s3:::"+name+"/*", "s3:GetObject", "s3:PutObject"), Allow("arn:aws:s3:::"+name, "s3:ListBucket"),
			Allow(arnIn("sqs", name), "sqs:ReceiveMessage", "sqs:DeleteMessage", "sqs:GetQueueAttributes"))
		role.Attach(w.AddManagedPolicy(PolicyARN(team), Allow(arnIn("secretsmanager", "secret:"+team+"/*"), "secretsmanager:GetSecretValue"),
			Allow(arnIn("dynamodb", "table/"+team+"-*"), "dynamodb:GetItem", "dynamodb:PutItem", "dynamodb:Query")))
		switch {
		case i >= bound:
			role.Attach(lambda)
		case i%3 == 0:
			role.Attach(shared[i%len(shared)])
		}
		if i%10 == 5 {
			role.Boundary = boundary
		}
		// One role in fifty has never been used.
		if role.Tags = map[string]string{"team": team}; i%50 != 49 {
			role.LastUsed = today.AddDate(0, 0, -i%30)
		}
	}
	w.addPrivileges(bound)
}

// addPrivileges lets one in twenty of the unbound roles trust the whole account, and makes a tenth of those
// admins. Of every 400 apps one is an admin, one may assume any role, and one may assume many.
func (w *World) addPrivileges(bound int) {
	admin := w.AddManagedPolicy(AWSPolicyARN("AdministratorAccess"), Allow("*", "*"))
	for i, role := range w.Home().Roles[bound:] {
		if i%20 == 0 {
			role.Trust = Policy(accountTrust)
		}
		if i%200 == 0 {
			role.Attach(admin)
		}
	}
	for i, role := range w.Home().Roles[:bound] {
		switch i % 400 {
		case 7:
			role.Attach(admin)
		case 8:
			role.Put("ci", Allow("*", "sts:AssumeRole", "sts:TagSession"))
		case 9:
			role.Put("ci", Allow(RoleARN("other-1*"), "sts:AssumeRole", "sts:TagSession"))
		}
	}
}
