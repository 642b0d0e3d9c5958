package explain

// Topic is a table that `explain` prints. Its first row is the heading.
type Topic struct {
	Name    string     `json:"name"`
	Summary string     `json:"summary"`
	Rows    [][]string `json:"rows"`
}

// SDKVersions are the oldest SDKs that AWS lists for each mechanism.
var SDKVersions = Topic{"sdk-versions", "The oldest SDKs that can use each mechanism", [][]string{
	{"SDK", "IRSA", "Pod Identity"},
	{"Go v1", "1.23.13", "1.47.11"},
	{"Go v2", "any", "release-2023-11-14"},
	{"Java v1", "1.12.782", "1.12.746"},
	{"Java v2", "2.10.11", "2.21.30"},
	{"boto3", "1.9.220", "1.34.41"},
	{"AWS CLI", "1.16.232", "1.30.0 or 2.15.0"},
	{"JavaScript v2", "2.525.0", "2.1550.0"},
	{"JavaScript v3", "3.27.0", "3.458.0"},
	{".NET", "3.3.659.1", "3.7.734.0"},
	{"Ruby", "3.58.0", "3.188.0"},
	{"PHP", "3.110.7", "3.289.0"},
	{"Kotlin", "not listed", "1.0.1"},
	{"PowerShell", "not listed", "4.1.502"},
	{"Rust", "not listed", "release-2024-03-13"},
	{"C++", "1.7.174", "1.11.263"},
}}

// Topics are what `explain` teaches besides the checks.
var Topics = []Topic{
	{"irsa-vs-pod-identity", "How the two mechanisms differ", [][]string{
		{"", "IRSA", "Pod Identity"},
		{"Binding", "annotation in the cluster", "association in the EKS API"},
		{"Trust set-up", "each role names each", "one statement, for the service"},
		{"", "cluster's OIDC provider", "pods.eks.amazonaws.com"},
		{"Provider limit", "100 an account by default", "needs no provider"},
		{"Trust size limit", "2,048 characters by default,", "does not grow with clusters"},
		{"", "about 4 statements", ""},
		{"STS quota", "each pod's SDK calls STS", "EKS assumes the role, and the"},
		{"", "itself", "node's agent caches it"},
		{"Session tags", "none", "six, unless disabled"},
		{"Other accounts", "directly, with a provider", "through a target role"},
		{"", "in the role's account", ""},
		{"Runs on", "EKS, Fargate and Windows;", "EKS only: Linux EC2, Auto Mode"},
		{"", "EKS Anywhere, ROSA, kOps", "and hybrid nodes; needs an agent"},
		{"SDKs", "since late 2019", "since late 2023"},
		{"If both are set", "older pods keep it", "new pods get it"},
	}},
	SDKVersions,
}
