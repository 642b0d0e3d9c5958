package lab

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/credentials"
	"github.com/aws/aws-sdk-go-v2/service/eks"
	ekstypes "github.com/aws/aws-sdk-go-v2/service/eks/types"
	"github.com/aws/aws-sdk-go-v2/service/iam"
)

// ServeCluster creates NewWorld's cluster and its OIDC provider in moto. It returns a server
// in front of moto that puts the lab's issuer in place of the one that moto draws at random.
func (m *Moto) ServeCluster(ctx context.Context) (*httptest.Server, error) {
	cluster := NewWorld().Cluster
	config := aws.Config{Region: Region, BaseEndpoint: &m.URL, Credentials: credentials.NewStaticCredentialsProvider(AccessKey(AccountID), "dummy", "")}
	created, err := eks.NewFromConfig(config).CreateCluster(ctx, &eks.CreateClusterInput{
		Name: &cluster.Name, RoleArn: new(RoleARN("cluster")), ResourcesVpcConfig: &ekstypes.VpcConfigRequest{},
	})
	if err != nil {
		return nil, err
	}
	provider := &iam.CreateOpenIDConnectProviderInput{Url: &cluster.Issuer, ClientIDList: []string{"sts.amazonaws.com"}}
	if _, err := iam.NewFromConfig(config).CreateOpenIDConnectProvider(ctx, provider); err != nil {
		return nil, err
	}
	target, err := url.Parse(m.URL)
	if err != nil {
		return nil, err
	}
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.ModifyResponse = func(response *http.Response) error {
		body, err := io.ReadAll(response.Body)
		if err != nil {
			return err
		}
		original := response.Body
		body = bytes.ReplaceAll(body, []byte(*created.Cluster.Identity.Oidc.Issuer), []byte(cluster.Issuer))
		response.Body = io.NopCloser(bytes.NewReader(body))
		response.Header.Set("Content-Length", strconv.Itoa(len(body)))
		return original.Close()
	}
	return httptest.NewServer(proxy), nil
}
