package live

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/aws/aws-sdk-go-v2/config"

	"github.com/irsactl/irsactl/internal/collect/aws"
	"github.com/irsactl/irsactl/internal/facts"
	"github.com/irsactl/irsactl/internal/hint"
)

// open returns the one reader for a profile in a partition.
func (c *Collector) open(profile, region string, askCode func() (string, error)) (*aws.Client, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	key := [2]string{profile, facts.PartitionOf(region)}
	if c.opened[key] == nil {
		account, err := aws.Open(c.ctx, profile, region, askCode)
		if err != nil {
			return nil, err
		}
		c.opened[key] = account
	}
	return c.opened[key], nil
}

// ECRLogin logs in to a private registry with the credentials of --profile or of the environment, for a run that reads no cluster.
func (c *Collector) ECRLogin(ctx context.Context, account, region string) (user, password string, err error) {
	session, err := c.open(c.Profile, region, nil)
	if err != nil {
		return "", "", err
	}
	return session.ECRLogin(ctx, account, region)
}

// askCode returns the way to an MFA code, or nil without a terminal. The
// kubeconfig's login command may be asking for one too, and goes first.
func (r *clusterRead) askCode(profile string) func() (string, error) {
	if r.Ask == nil {
		return nil
	}
	return func() (string, error) {
		if r.kube != nil {
			// Its failure is reported with the requests that need it.
			_ = r.kube.Login(r.ctx)
		}
		return r.Ask("MFA code for the AWS profile " + cmp.Or(profile, os.Getenv("AWS_PROFILE"), "default") + ": ")
	}
}

// sessionOfKeys returns the keys in the environment, if they are to beat the
// kubeconfig's profile as they do in the AWS CLI: aws-vault leaves none in the
// profile. Keys for another account than the cluster's are passed over.
func (r *clusterRead) sessionOfKeys() *aws.Client {
	if r.Profile != "" || r.hints.Profile == "" || !r.hints.ProfileYields || os.Getenv("AWS_ACCESS_KEY_ID") == "" {
		return nil
	}
	session, err := r.open("", r.issuerRegion(), nil)
	if err != nil {
		return nil
	}
	cluster := r.hints.Cluster
	caller, failed := session.Identity()
	switch {
	case failed != nil, cluster.Account != "" && cluster.Account != caller:
		return nil
	case cluster.Account == "" && cluster.Name != "":
		if failed := session.In(r.region(session)).Describe(cluster.Name).Failed; failed != nil {
			return nil
		}
	}
	return session
}

// defaultSession has the credentials of --profile, of the kubeconfig's profile,
// or of the environment.
func (r *clusterRead) defaultSession() (*aws.Client, error) {
	if session := r.sessionOfKeys(); session != nil {
		return session, nil
	}
	profile := cmp.Or(r.Profile, r.hints.Profile)
	session, err := r.open(profile, r.issuerRegion(), r.askCode(profile))
	// A kubeconfig is often copied to a machine that lacks its profile, or the profile's keys.
	if r.Profile == "" && (errors.Is(err, aws.ErrNoSuchProfile) || err != nil && os.Getenv("AWS_ACCESS_KEY_ID") != "") {
		session, err = r.open("", r.issuerRegion(), r.askCode(""))
	}
	if errors.As(err, new(config.AssumeRoleTokenProviderNotSetError)) {
		return nil, hint.With(errors.New("the AWS profile asks for an MFA code, and there is no terminal to ask on"),
			`let the AWS CLI ask for it: eval "$(aws configure export-credentials --format env --profile NAME)"`)
	}
	if err != nil {
		return nil, hint.With(err, "check --profile and AWS_PROFILE; `aws configure list-profiles` lists them")
	}
	return session, nil
}

// openSession returns the credentials with which to read the cluster's own account.
func (r *clusterRead) openSession() (*aws.Client, error) {
	if account := r.hints.Cluster.Account; r.Accounts[account.ID()] != "" {
		return r.openOther(account)
	}
	return r.defaultSession()
}

func (r *clusterRead) openOther(account facts.Account) (*aws.Client, error) {
	way := r.Accounts[account.ID()]
	if !facts.IsRoleARN(way) {
		region := r.issuerRegion()
		if facts.PartitionOf(region) != account.Partition() {
			region = ""
		}
		return r.open(way, region, r.askCode(way))
	}
	session, err := r.defaultSession()
	if err != nil {
		return nil, err
	}
	r.Collector.mu.Lock()
	defer r.Collector.mu.Unlock()
	key := [2]string{way}
	if r.opened[key] == nil {
		r.opened[key] = session.Assuming(way)
	}
	return r.opened[key], nil
}

// identifyCaller returns the session's account. Where STS is out of reach, EKS tells.
func (r *clusterRead) identifyCaller() (facts.Account, *aws.Failure) {
	session, err := r.session()
	if err != nil {
		return "", aws.NewFailure(err.Error())
	}
	account, failed := session.Identity()
	if failed != nil && r.hints.Cluster.Name != "" {
		if described := session.In(r.region(session)).Describe(r.hints.Cluster.Name); described.Cluster.Account != "" {
			return described.Cluster.Account, nil
		}
	}
	return account, failed
}

// account returns the reader of an account. No reader ever answers for another
// account, where it could find a role's namesake.
func (r *clusterRead) account(account facts.Account) (*aws.Client, *aws.Failure) {
	reader, _ := r.session()
	identity, failed := r.caller()
	remedy := fmt.Sprintf("to read it, add --account %s=PROFILE", account.ID())
	if r.Accounts[account.ID()] != "" && identity != account {
		var err error
		if reader, err = r.openOther(account); err != nil {
			return nil, aws.NewFailure(fmt.Sprintf("--account %s: %v", account.ID(), err))
		}
		identity, failed = reader.Identity()
		remedy = "check --account"
	}
	switch {
	case failed != nil:
		return nil, failed
	case identity.ID() == account.ID() && identity != account:
		return nil, aws.NewFailure(fmt.Sprintf("the ARN is in the partition %s, and the credentials are for %s", account.Partition(), identity.Partition()))
	case identity != account:
		return nil, aws.NewFailure(fmt.Sprintf("account %s was not read, since the credentials belong to %s; %s", account.ID(), identity.ID(), remedy))
	}
	r.Collector.mu.Lock()
	defer r.Collector.mu.Unlock()
	r.byAccount[account] = cmp.Or(r.byAccount[account], reader)
	return r.byAccount[account], nil
}

// rolesWanted is what is wanted of one account.
type rolesWanted struct {
	names []string
	irsa  bool
}

func (r *clusterRead) rolesByAccount(home facts.Account) map[facts.Account]rolesWanted {
	wanted := r.found.RolesInUse()
	maps.Copy(wanted, r.Roles)
	for _, target := range r.Targets {
		if target.Kind == facts.RoleKind {
			wanted[target.Name] = true
		}
	}
	byAccount := map[facts.Account]rolesWanted{home: {}}
	// Every account that the user names is searched when every role is wanted.
	for id := range r.Accounts {
		if r.Needs.Has(facts.KindRoles) {
			byAccount[facts.NewAccount(cmp.Or(home.Partition(), "aws"), id)] = rolesWanted{}
		}
	}
	for _, role := range slices.Sorted(maps.Keys(wanted)) {
		// A bare name is looked up too, for the sake of saying which ARN was meant.
		account := cmp.Or(facts.AccountOf(role), home)
		if name := facts.RoleName(role); facts.IsRoleARN("arn:aws:iam::111122223333:role/"+name) && len(name) <= 64 {
			roles := byAccount[account]
			roles.names = append(roles.names, name)
			roles.irsa = roles.irsa || wanted[role]
			byAccount[account] = roles
		}
	}
	return byAccount
}

func (r *clusterRead) readAccounts(cluster facts.Cluster) {
	home := cluster.Account
	if home == "" {
		home, _ = r.caller()
	}
	r.found.Profiles = map[facts.Account]string{}
	byAccount, hops, addons := r.rolesByAccount(home), associationHops(r.found.Associations), addonRoles(&r.found)
	for account, wanted := range byAccount {
		r.tasks.Go(func() {
			reader, failed := r.account(account)
			if failed != nil {
				for _, kind := range []facts.Kind{facts.KindRoles, facts.KindProviders, facts.KindQuotas, facts.KindPermissions, facts.KindPolicies} {
					r.keep(&facts.Snapshot{Coverage: []facts.Coverage{failed.Gap(facts.Coverage{Kind: kind, Account: account})}})
				}
				return
			}
			r.mu.Lock()
			if reader.Profile != "" {
				r.found.Profiles[account] = reader.Profile
			}
			if reader.Assumed {
				r.found.AssumedAccounts = append(r.found.AssumedAccounts, account)
			}
			r.mu.Unlock()
			if r.listsPolicies() {
				reader.StartPolicyListing()
			}
			wanted.names = slices.Compact(wanted.names)
			r.fetch(func() *facts.Snapshot { return r.readRoles(reader, account, wanted) })
			r.fetch(func() *facts.Snapshot { return r.readPolicies(reader, account, wanted) })
			r.readProviders(reader, account, home, wanted, cluster)
		})
	}
	r.tasks.Go(func() { r.readHops(hops, cluster) })
	// Only a command that judges whole chains looks at what add-ons may do.
	if r.Needs.Has(facts.KindWebhooks) {
		r.fetch(func() *facts.Snapshot { return policiesOf(addons, r.account) })
	}
}

// manyProviders is where the default quota draws a warning, so that the real one matters.
const manyProviders = 80

func (r *clusterRead) readRoles(reader *aws.Client, account facts.Account, wanted rolesWanted) *facts.Snapshot {
	if r.Needs.Has(facts.KindRoles) {
		return reader.AllRoles(account, wanted.names...)
	}
	return reader.Roles(account, wanted.names)
}

// readProviders reads an account's providers, if any is needed, with the quotas and clusters that go with them.
func (r *clusterRead) readProviders(reader *aws.Client, account, home facts.Account, wanted rolesWanted, cluster facts.Cluster) {
	depth := r.providerDepth()
	if account == home {
		depth = r.homeProviderDepth()
	}
	onChain := r.Needs.HasObjects() && (wanted.irsa || r.Needs.Has(facts.KindRoles))
	if depth == aws.ListIfMissing && !onChain {
		return
	}
	issuers := slices.DeleteFunc(append([]string{cluster.Issuer}, r.Issuers...), func(issuer string) bool { return issuer == "" })
	if r.needsTrustQuota() {
		reader.PrefetchSummary()
	}
	found := reader.Providers(account, issuers, depth)
	switch {
	case r.Needs.Has(facts.KindQuotas) || len(found.Providers) >= manyProviders:
		found.Add(reader.Quotas(account))
	case r.needsTrustQuota():
		found.Add(reader.TrustQuota(account))
	}
	if r.Needs.Has(facts.KindClusters) && account == home {
		r.readOtherClusters(reader, found.Providers, cluster.Region)
	}
	r.keep(found)
}

func (r *clusterRead) readOtherClusters(reader *aws.Client, providers []facts.Provider, ownRegion string) {
	regions := map[string]bool{ownRegion: true}
	for _, provider := range providers {
		region, _, _ := facts.ParseEKSIssuer(provider.URL)
		regions[region] = true
	}
	delete(regions, "")
	for region := range regions {
		r.fetch(func() *facts.Snapshot {
			all, failed := reader.In(region).DescribeAll()
			record := failed.Gap(facts.Coverage{Kind: facts.KindClusters, Name: region})
			if failed != nil {
				record.Gap = "in " + region + ", " + record.Gap
			}
			found := &facts.Snapshot{Coverage: []facts.Coverage{record}}
			for _, described := range all {
				found.OtherClusters = append(found.OtherClusters, described.Cluster)
			}
			return found
		})
	}
}
