// Package kube reads a cluster.
package kube

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
	admissionv1 "k8s.io/api/admissionregistration/v1"
	appsv1 "k8s.io/api/apps/v1"
	authenticationv1 "k8s.io/api/authentication/v1"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
	"k8s.io/client-go/rest"

	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/kinds"
)

const (
	pageSize       = "500"
	attempts       = 3
	requestTimeout = 30 * time.Second
	dialTimeout    = 5 * time.Second
)

// Client reads one cluster.
type Client struct {
	Hints Hints
	// Namespace is the context's.
	Namespace string
	rest      *rest.RESTClient
	// loggedIn is closed when the kubeconfig's login command, if any, has ended, with loginErr.
	loggedIn func() <-chan struct{}
	loginErr error
}

// newClient knows only the five API groups that are read. client-go's full
// clientset registers all of them at start-up, even for `--help`.
func newClient(config *rest.Config) (*Client, error) {
	scheme := runtime.NewScheme()
	groups := runtime.NewSchemeBuilder(corev1.AddToScheme, appsv1.AddToScheme, batchv1.AddToScheme, admissionv1.AddToScheme,
		authenticationv1.AddToScheme, metav1.AddMetaToScheme)
	if err := groups.AddToScheme(scheme); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.NegotiatedSerializer = serializer.NewCodecFactory(scheme).WithoutConversion()
	config.AcceptContentTypes = runtime.ContentTypeProtobuf + "," + runtime.ContentTypeJSON
	// The server's own fairness rules pace the few requests made here.
	config.QPS, config.UserAgent, config.WarningHandler = -1, "irsactl", rest.NoWarnings{}
	config.Dial = (&net.Dialer{Timeout: dialTimeout, KeepAlive: 30 * time.Second}).DialContext
	client, err := rest.UnversionedRESTClientFor(config)
	c := &Client{rest: client}
	c.loggedIn = sync.OnceValue(func() <-chan struct{} { return c.startLogin(config) })
	return c, err
}

// resource is a collection of the API.
type resource struct {
	prefix, name string
	// metadataOnly saves fetching a node's list of images, and the like.
	metadataOnly bool
	// plainJSON is for objects that are read without a Go type.
	plainJSON bool
}

func resourceOf(kind kinds.Kind, version string) resource {
	if kind.Group == "" {
		return resource{prefix: "/api/" + version, name: kind.Plural}
	}
	return resource{prefix: "/apis/" + kind.APIVersion(version), name: kind.Plural}
}

// builtIn returns the collection of a kind that Kubernetes always serves.
func builtIn(name string) resource {
	kind, _ := kinds.Of(facts.Ref{Kind: name})
	return resourceOf(kind, kind.Versions[0])
}

func (r resource) metadata() resource {
	r.metadataOnly = true
	return r
}

var (
	namespaces      = builtIn("Namespace").metadata()
	nodes           = builtIn("Node").metadata()
	pods            = builtIn(facts.PodKind)
	serviceAccounts = builtIn(facts.ServiceAccountKind)
	secrets         = builtIn(facts.SecretKind)
	configMaps      = builtIn(facts.ConfigMapKind)
	webhooks        = builtIn("MutatingWebhookConfiguration")
)

// query selects from a collection.
type query struct{ namespace, labels, fields string }

func (c *Client) request(r resource, namespace, name string) *rest.Request {
	request := c.rest.Get().AbsPath(r.prefix).NamespaceIfScoped(namespace, namespace != "").Resource(r.name)
	as := "PartialObjectMetadataList"
	if name != "" {
		request, as = request.Name(name), "PartialObjectMetadata"
	}
	if r.plainJSON {
		request.SetHeader("Accept", runtime.ContentTypeJSON)
	}
	if r.metadataOnly {
		only := ";as=" + as + ";g=meta.k8s.io;v=v1"
		request.SetHeader("Accept", runtime.ContentTypeProtobuf+only+","+runtime.ContentTypeJSON+only)
	}
	return request
}

// send retries a fault of the server or of the connection. client-go runs the
// login command again after a 401, so a request is abandoned rather than waited for.
func (c *Client) send(ctx context.Context, request *rest.Request) (rest.Result, error) {
	if err := c.Login(ctx); err != nil {
		return rest.Result{}, err
	}
	for attempt := 1; ; attempt++ {
		answer := make(chan rest.Result, 1)
		go func() {
			limited, cancel := context.WithTimeout(ctx, requestTimeout)
			defer cancel()
			answer <- request.MaxRetries(attempts).Do(limited)
		}()
		var result rest.Result
		select {
		case result = <-answer:
		case <-ctx.Done():
			return result, ctx.Err()
		}
		var code int
		err := result.StatusCode(&code).Error()
		passing := code >= http.StatusInternalServerError || code == http.StatusTooManyRequests || isCutOff(err)
		if !passing || attempt == attempts {
			return result, err
		}
		select {
		case <-time.After(time.Duration(attempt) * 100 * time.Millisecond):
		case <-ctx.Done():
			return result, ctx.Err()
		}
	}
}

// isCutOff reports whether an answer broke off, for which client-go has no error type.
func isCutOff(err error) bool {
	return err != nil && strings.Contains(err.Error(), "reading response body")
}

func get[T any, P interface {
	*T
	runtime.Object
}](ctx context.Context, c *Client, r resource, namespace, name string) (P, error) {
	object := P(new(T))
	result, err := c.send(ctx, c.request(r, namespace, name))
	if err == nil {
		err = result.Into(object)
	}
	return object, err
}

// list reduces each page as it arrives. After an error it returns what it has.
func list[T any, P interface {
	*T
	runtime.Object
	GetContinue() string
}](ctx context.Context, c *Client, r resource, q query, reduce func(page P, into *facts.Snapshot)) (*facts.Snapshot, error) {
	return paged(ctx, c, r, q, func(result rest.Result, into *facts.Snapshot) (string, error) {
		page := P(new(T))
		if err := result.Into(page); err != nil {
			return "", err
		}
		reduce(page, into)
		return page.GetContinue(), nil
	})
}

// pageReader adds a page's facts, and returns the token of the next page.
type pageReader func(result rest.Result, into *facts.Snapshot) (next string, err error)

func paged(ctx context.Context, c *Client, r resource, q query, read pageReader) (*facts.Snapshot, error) {
	found, token := &facts.Snapshot{}, ""
	for restarts := 0; ; {
		request := c.request(r, q.namespace, "").Param("limit", pageSize)
		for name, value := range map[string]string{"labelSelector": q.labels, "fieldSelector": q.fields, "continue": token} {
			if value != "" {
				request.Param(name, value)
			}
		}
		var page facts.Snapshot
		var next string
		result, err := c.send(ctx, request)
		if err == nil {
			next, err = read(result, &page)
		}
		switch {
		case (apierrors.IsResourceExpired(err) || apierrors.IsGone(err)) && restarts < attempts:
			found, token = &facts.Snapshot{}, ""
			restarts++
			continue
		case err != nil:
			return found, err
		case next == token && token != "":
			return found, errors.New("the server sent the same page twice")
		}
		found.Add(&page)
		if token = next; token == "" {
			return found, nil
		}
	}
}

// Why words a failed request for a report. The action is as RBAC has it, such as "list pods".
func Why(action, namespace string, err error) string {
	if namespace != "" {
		action += " in " + namespace
	}
	if failed, ok := errors.AsType[*url.Error](err); ok {
		err = failed.Err
	}
	switch {
	case apierrors.IsForbidden(err):
		return "the permission to " + action + " is missing"
	case apierrors.IsUnauthorized(err):
		return "the cluster does not accept the credentials, which may have expired; log in again"
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return "the cluster did not answer in time"
	case errors.As(err, new(loginError)):
		return err.Error()
	}
	if _, unreachable := errors.AsType[*net.OpError](err); unreachable {
		return fmt.Sprintf("the cluster cannot be reached: %v", err)
	}
	return fmt.Sprintf("cannot %s: %v", action, err)
}

func (c *Client) raw(ctx context.Context, path string) ([]byte, error) {
	result, err := c.send(ctx, c.rest.Get().AbsPath(path).SetHeader("Accept", "application/json, */*"))
	if err != nil {
		return nil, errors.New(Why("get "+path, "", err))
	}
	return result.Raw()
}

// Issuer returns the issuer of the cluster's tokens, as the API server gives it.
func (c *Client) Issuer(ctx context.Context) (string, error) {
	body, err := c.raw(ctx, "/.well-known/openid-configuration")
	if err != nil {
		return "", err
	}
	var discovery struct {
		Issuer string `json:"issuer"`
	}
	if json.Unmarshal(body, &discovery) != nil || discovery.Issuer == "" {
		return "", errors.New("the cluster's discovery document names no issuer")
	}
	return discovery.Issuer, nil
}

// Version returns the cluster's minor version, or "".
func (c *Client) Version(ctx context.Context) string {
	var version struct {
		Major string `json:"major"`
		Minor string `json:"minor"`
	}
	if body, err := c.raw(ctx, "/version"); err != nil || json.Unmarshal(body, &version) != nil || version.Major == "" {
		return ""
	}
	return version.Major + "." + strings.TrimSuffix(version.Minor, "+")
}

// Keys returns the cluster's JWKS. On EKS the discovery document's jwks_uri can
// be a private address, so the path is asked of the API server itself.
func (c *Client) Keys(ctx context.Context) ([]byte, error) { return c.raw(ctx, "/openid/v1/jwks") }

// MintToken asks for a short-lived token of a ServiceAccount. It is the only
// request that is not a GET, and it stores nothing.
func (c *Client) MintToken(ctx context.Context, account facts.Key, audience string, lifetime time.Duration) (string, error) {
	body, err := json.Marshal(authenticationv1.TokenRequest{
		TypeMeta: metav1.TypeMeta{APIVersion: "authentication.k8s.io/v1", Kind: "TokenRequest"},
		Spec:     authenticationv1.TokenRequestSpec{Audiences: []string{audience}, ExpirationSeconds: new(int64(lifetime.Seconds()))},
	})
	if err != nil {
		return "", err
	}
	var minted authenticationv1.TokenRequest
	result, err := c.send(ctx, c.rest.Post().AbsPath(serviceAccounts.prefix).Namespace(account.Namespace).Resource(serviceAccounts.name).
		Name(account.Name).SubResource("token").SetHeader("Content-Type", runtime.ContentTypeJSON).Body(body))
	if err == nil {
		err = result.Into(&minted)
	}
	if err != nil {
		return "", errors.New(Why("create serviceaccounts/token", account.Namespace, err))
	}
	return minted.Status.Token, nil
}
