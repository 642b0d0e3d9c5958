package kube

import (
	"fmt"
	"strings"
	"testing"

	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"
)

func TestHintsOfEachWriter(t *testing.T) {
	const host = "https://0A1B.gr7.eu-north-1.eks.amazonaws.com"
	for _, c := range []struct{ entry, server, args, env, want string }{
		{"arn:aws-cn:eks:cn-north-1:111122223333:cluster/prod", "", "--region us-east-1 eks get-token --cluster-name prod --role arn:x", "AWS_PROFILE=ops", "prod cn-north-1 aws-cn:111122223333 ops false"},
		{"my.prod.us-gov-west-1.eksctl.io", "", "token -i my.prod", "", "my.prod us-gov-west-1   false"},
		{"alias", host, "eks get-token --cluster-name=prod --region=us-east-1 --profile=ops", "", "prod eu-north-1  ops false"},
		{"alias", "https://0a1b.sk1.us-west-2.api.aws", "exec vault-profile -- aws eks get-token --cluster-name prod", "", "prod us-west-2   false"},
		{"alias", "https://0a1b.sk1.cn-north-1.api.amazonwebservices.com.cn", "", "", " cn-north-1   false"},
		{"alias", "", "token --cluster-id prod -r arn:x", "AWS_DEFAULT_REGION=eu-west-2", "prod eu-west-2   true"},
		{"alias", "", "token", "KUBERNETES_AWS_AUTHENTICATOR_CLUSTER_ID=prod", "prod    true"},
		{"eks_prod", host, "", "", "prod eu-north-1   true"},
		{"outpost", "", "eks get-token --cluster-id 1234 --region us-east-1", "", " us-east-1   false"},
		{"teleport-x", "https://teleport.example.test", "kube credentials --kube-cluster=x --profile=tsh", "", "    false"},
	} {
		name, value, _ := strings.Cut(c.env, "=")
		h := hintsFrom(c.entry, c.server, &clientcmdapi.ExecConfig{Args: strings.Fields(c.args), Env: []clientcmdapi.ExecEnvVar{{Name: name, Value: value}}})
		if got := fmt.Sprintf("%s %s %s %s %t", h.Cluster.Name, h.Cluster.Region, h.Cluster.Account, h.Profile, h.Guessed); got != c.want {
			t.Errorf("%+v: got %q", c, got)
		}
	}
}
