// Command baseline fetches, or parses, what `irsactl doctor` or `audit` needs, and judges
// nothing. It is the floor that the benchmark measures against.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"log"
	"os"
	"slices"
	"time"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/aws/ratelimit"
	"github.com/aws/aws-sdk-go-v2/aws/retry"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	run := func() error { return fetch(forDoctor) }
	switch os.Args[1] {
	case "audit":
		run = func() error { return fetch(forAudit) }
	case "unmarshal":
		run = unmarshal
	}
	if err := run(); err != nil {
		log.Print(err)
		os.Exit(2)
	}
}

// unmarshal reads every item as a Pod, which most are.
func unmarshal() error {
	text, err := os.ReadFile(os.Args[2])
	return cmp.Or(err, json.Unmarshal(text, &corev1.PodList{}))
}

func pages[L interface{ GetContinue() string }](list func(context.Context, metav1.ListOptions) (L, error)) func() error {
	return func() error {
		for options := (metav1.ListOptions{Limit: 500}); ; {
			page, err := list(context.Background(), options)
			if err != nil || page.GetContinue() == "" {
				return err
			}
			options.Continue = page.GetContinue()
		}
	}
}

// fetch reads what both commands need, and whatever more adds.
func fetch(more func(*errgroup.Group, *kubernetes.Clientset, aws.Config)) error {
	ctx := context.Background()
	rest, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		return err
	}
	rest.QPS = -1
	kube := kubernetes.NewForConfigOrDie(rest)
	var group errgroup.Group
	group.Go(pages(kube.CoreV1().Pods("").List))
	group.Go(pages(kube.CoreV1().ServiceAccounts("").List))
	group.Go(pages(kube.AppsV1().Deployments("").List))
	group.Go(func() error { return resources(ctx, kube) })
	loaded, err := config.LoadDefaultConfig(ctx, config.WithRetryer(func() aws.Retryer {
		return retry.NewStandard(func(o *retry.StandardOptions) {
			o.MaxAttempts, o.RateLimiter = 50, ratelimit.None
			o.Backoff = retry.BackoffDelayerFunc(func(int, error) (time.Duration, error) { return 50 * time.Millisecond, nil })
		})
	}))
	if err != nil {
		return err
	}
	more(&group, kube, loaded)
	group.Go(func() error { return associations(ctx, eks.NewFromConfig(loaded)) })
	return group.Wait()
}

func forDoctor(group *errgroup.Group, kube *kubernetes.Clientset, loaded aws.Config) {
	client := iam.NewFromConfig(loaded)
	group.Go(pages(kube.CoreV1().Nodes().List))
	group.Go(pages(kube.NetworkingV1().NetworkPolicies("").List))
	group.Go(pages(func(ctx context.Context, options metav1.ListOptions) (*corev1.EventList, error) {
		options.FieldSelector = "type=Warning"
		return kube.CoreV1().Events("").List(ctx, options)
	}))
	group.Go(func() (err error) {
		roles := iam.NewListRolesPaginator(client, &iam.ListRolesInput{MaxItems: aws.Int32(1000)})
		for err == nil && roles.HasMorePages() {
			_, err = roles.NextPage(context.Background())
		}
		return err
	})
}

// resources lists the custom kinds of the generated cluster that doctor reads, and the RBAC that their tokens need.
func resources(ctx context.Context, kube *kubernetes.Clientset) error {
	groups, err := kube.Discovery().ServerGroups()
	if err != nil || !slices.ContainsFunc(groups.Groups, func(g metav1.APIGroup) bool { return g.Name == "external-secrets.io" }) {
		return err
	}
	var group errgroup.Group
	for _, path := range []string{
		"external-secrets.io/v1/secretstores", "cert-manager.io/v1/issuers", "argoproj.io/v1alpha1/rollouts",
		"keda.sh/v1alpha1/scaledobjects", "keda.sh/v1alpha1/clustertriggerauthentications",
	} {
		group.Go(pages(func(_ context.Context, options metav1.ListOptions) (*metav1.List, error) {
			request := kube.RESTClient().Get().AbsPath("/apis", path).SetHeader("Accept", "application/json")
			body, err := request.Param("limit", "500").Param("continue", options.Continue).DoRaw(ctx)
			var page metav1.List
			return &page, cmp.Or(err, json.Unmarshal(body, &page))
		}))
	}
	group.Go(pages(kube.RbacV1().ClusterRoles().List))
	group.Go(pages(kube.RbacV1().ClusterRoleBindings().List))
	group.Go(pages(kube.RbacV1().Roles("").List))
	group.Go(pages(kube.RbacV1().RoleBindings("").List))
	return group.Wait()
}

func associations(ctx context.Context, client *eks.Client) error {
	var lookUps errgroup.Group
	lookUps.SetLimit(8)
	for list := eks.NewListPodIdentityAssociationsPaginator(client, &eks.ListPodIdentityAssociationsInput{ClusterName: aws.String("prod")}); list.HasMorePages(); {
		page, err := list.NextPage(ctx)
		if err != nil {
			return err
		}
		for _, listed := range page.Associations {
			lookUps.Go(func() error {
				_, err := client.DescribePodIdentityAssociation(ctx, &eks.DescribePodIdentityAssociationInput{ClusterName: listed.ClusterName, AssociationId: listed.AssociationId})
				return err
			})
		}
	}
	return lookUps.Wait()
}
