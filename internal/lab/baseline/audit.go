package main

import (
	"context"
	"strings"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	"github.com/aws/aws-sdk-go-v2/service/iam"
	"github.com/aws/aws-sdk-go-v2/service/iam/types"
	"golang.org/x/sync/errgroup"
	"k8s.io/client-go/kubernetes"
)

// forAudit reads the roles with their policies, and the managed policies that they have.
func forAudit(group *errgroup.Group, _ *kubernetes.Clientset, loaded aws.Config) {
	client := iam.NewFromConfig(loaded)
	group.Go(func() error { return clusters(eks.NewFromConfig(loaded)) })
	for _, kind := range []types.EntityType{types.EntityTypeRole, types.EntityTypeLocalManagedPolicy} {
		group.Go(func() error {
			asked := map[string]bool{}
			in := &iam.GetAccountAuthorizationDetailsInput{Filter: []types.EntityType{kind}, MaxItems: aws.Int32(1000)}
			for list := iam.NewGetAccountAuthorizationDetailsPaginator(client, in); list.HasMorePages(); {
				page, err := list.NextPage(context.Background())
				if err != nil {
					return err
				}
				for _, role := range page.RoleDetailList {
					for _, attached := range role.AttachedManagedPolicies {
						if arn := *attached.PolicyArn; strings.Contains(arn, "::aws:") && !asked[arn] {
							asked[arn] = true
							group.Go(func() error { return managedPolicy(client, arn) })
						}
					}
				}
			}
			return nil
		})
	}
}

func managedPolicy(client *iam.Client, arn string) error {
	described, err := client.GetPolicy(context.Background(), &iam.GetPolicyInput{PolicyArn: &arn})
	if err != nil {
		return err
	}
	_, err = client.GetPolicyVersion(context.Background(), &iam.GetPolicyVersionInput{PolicyArn: &arn, VersionId: described.Policy.DefaultVersionId})
	return err
}

// clusters describes the account's clusters, which tell whether a provider has one.
func clusters(client *eks.Client) error {
	listed, err := client.ListClusters(context.Background(), &eks.ListClustersInput{})
	if err != nil {
		return err
	}
	var lookUps errgroup.Group
	for _, name := range listed.Clusters {
		lookUps.Go(func() error {
			_, err := client.DescribeCluster(context.Background(), &eks.DescribeClusterInput{Name: &name})
			return err
		})
	}
	return lookUps.Wait()
}
