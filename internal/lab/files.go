package lab

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"k8s.io/client-go/kubernetes/scheme"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/apiutil"
)

// output has a member for each AWS CLI and kubectl output that a setup is saved as.
type output struct {
	APIVersion   string                 `json:"apiVersion,omitempty"`
	Items        []json.RawMessage      `json:"items,omitzero"`
	Kind         string                 `json:"kind,omitempty"`
	Cluster      *clusterJSON           `json:"cluster,omitempty"`
	Associations []*Association         `json:"associations,omitzero"`
	Association  *Association           `json:"association,omitempty"`
	Roles        []roleJSON             `json:",omitzero"`
	RoleDetails  []roleDetailJSON       `json:"RoleDetailList,omitzero"`
	Policies     []managedJSON          `json:",omitzero"`
	Providers    []struct{ Arn string } `json:"OpenIDConnectProviderList,omitzero"`
	URL          string                 `json:"Url,omitempty"`
	ClientIDList []string               `json:",omitempty"`
	SummaryMap   map[string]int         `json:",omitempty"`
}

type roleJSON struct {
	Arn                      string
	AssumeRolePolicyDocument json.RawMessage
}

type enabled struct {
	Enabled bool     `json:"enabled"`
	Types   []string `json:"types,omitempty"`
}

type clusterJSON struct {
	Name     string `json:"name"`
	ARN      string `json:"arn"`
	Version  string `json:"version"`
	Identity struct {
		OIDC struct {
			Issuer string `json:"issuer"`
		} `json:"oidc"`
	} `json:"identity"`
	Authority struct {
		Data string `json:"data"`
	} `json:"certificateAuthority,omitzero"`
	Compute enabled `json:"computeConfig"`
	Logging struct {
		Setups []enabled `json:"clusterLogging"`
	} `json:"logging"`
}

func (c *Cluster) described() *clusterJSON {
	described := &clusterJSON{Name: c.Name, ARN: c.ARN("cluster"), Version: "1.34", Compute: enabled{Enabled: c.AutoMode}}
	described.Identity.OIDC.Issuer, described.Logging.Setups = c.Issuer, []enabled{{c.AuditLog, []string{"audit"}}}
	described.Authority.Data = c.CA
	return described
}

func (a Association) summary() *Association {
	a.RoleARN, a.TargetRoleARN, a.DisableSessionTags, a.Policy = "", "", false, ""
	return &a
}

func (a *Account) summary() map[string]int {
	return map[string]int{"Roles": len(a.Roles), "AssumeRolePolicySizeQuota": cmp.Or(a.TrustQuota, 2048)}
}

// Files returns the setup as kubectl and the AWS CLI would print it, by file name.
func (w *World) Files() (map[string][]byte, error) {
	list := output{APIVersion: "v1", Kind: "List", Items: []json.RawMessage{}}
	for _, object := range w.Objects {
		saved := object.DeepCopyObject().(client.Object)
		kind, err := apiutil.GVKForObject(saved, scheme.Scheme)
		if err != nil {
			return nil, err
		}
		saved.GetObjectKind().SetGroupVersionKind(kind)
		saved.SetUID("1")
		item, err := json.Marshal(saved)
		if err != nil {
			return nil, err
		}
		list.Items = append(list.Items, item)
	}
	outputs := map[string]output{"kubectl-get": list, "get-account-summary": {SummaryMap: w.Home().summary()}}
	if w.Cluster.Name != "" {
		listed := []*Association{}
		for i, association := range w.Cluster.Associations {
			listed, outputs[fmt.Sprint("describe-association-", i)] = append(listed, association.summary()), output{Association: association}
		}
		outputs["describe-cluster"], outputs["list-associations"] = output{Cluster: w.Cluster.described()}, output{Associations: listed}
	}
	for id, account := range w.Accounts {
		roles, providers := output{Roles: []roleJSON{}}, output{Providers: []struct{ Arn string }{}}
		for _, role := range account.Roles {
			roles.Roles = append(roles.Roles, roleJSON{role.ARN, json.RawMessage(role.Trust)})
		}
		for i, provider := range account.Providers {
			providers.Providers = append(providers.Providers, struct{ Arn string }{providerARN(w.Cluster.Partition, id, provider.URL)})
			outputs[fmt.Sprint("get-provider-", id, "-", i)] = output{URL: provider.URL, ClientIDList: provider.ClientIDs}
		}
		if account.hasPolicies() {
			outputs["get-account-authorization-details-"+id] = w.authorizationDetails(account)
		}
		// An empty listing names no account, and would be taken for the cluster's.
		if outputs["list-roles-"+id] = roles; id == w.Cluster.Account || len(account.Providers) > 0 {
			outputs["list-providers-"+id] = providers
		}
	}
	files := map[string][]byte{}
	for name, content := range outputs {
		text, err := json.MarshalIndent(content, "", "    ")
		if err != nil {
			return nil, err
		}
		files[name+".json"] = text
	}
	return files, nil
}

func providerARN(partition, account, url string) string {
	return "arn:" + partition + ":iam::" + account + ":oidc-provider/" + url
}

// WriteFiles saves the setup in a folder.
func (w *World) WriteFiles(folder string) error {
	files, err := w.Files()
	for name, text := range files {
		err = cmp.Or(err, os.WriteFile(filepath.Join(folder, name), text, 0o600))
	}
	return err
}

// ReadWorld reads a folder of kubectl and AWS CLI output about one account.
func ReadWorld(folder string) (*World, error) {
	paths, err := filepath.Glob(filepath.Join(folder, "*.json"))
	if err != nil {
		return nil, err
	}
	w, account := &World{Cluster: &Cluster{}}, &Account{}
	for _, path := range paths {
		var read output
		text, err := os.ReadFile(path)
		if err = cmp.Or(err, json.Unmarshal(text, &read)); err != nil {
			return nil, err
		}
		for _, item := range read.Items {
			object, err := decodeObject(item)
			if err != nil {
				return nil, err
			}
			w.Add(object)
		}
		for _, detail := range read.RoleDetails {
			read.Roles = append(read.Roles, detail.roleJSON)
		}
		for _, role := range read.Roles {
			account.Roles = append(account.Roles, &Role{ARN: role.Arn, Trust: string(role.AssumeRolePolicyDocument)})
		}
		switch c := w.Cluster; {
		case read.Cluster != nil:
			arn := strings.Split(read.Cluster.ARN, ":")
			c.Name, c.Partition, c.Region, c.Account = read.Cluster.Name, arn[1], arn[3], arn[4]
			c.CA = read.Cluster.Authority.Data
			c.Issuer, c.AutoMode = read.Cluster.Identity.OIDC.Issuer, read.Cluster.Compute.Enabled
		case read.Association != nil:
			c.Associations = append(c.Associations, read.Association)
		case read.URL != "":
			account.Providers = append(account.Providers, &Provider{read.URL, read.ClientIDList})
		}
	}
	w.Accounts = map[string]*Account{w.Cluster.Account: account}
	return w, nil
}
