// One file, so that the quick run loads the product once.
import "./targets/typed-values.js";
import "./targets/json.js";
import "./targets/config.js";
import "./targets/model-calls.js";
import "./targets/replies.js";
import "./targets/routes.js";
import "./targets/signed-documents.js";
import "./targets/files.js";
import "./targets/sellers.js";
import "./targets/merchants.js";
import "./targets/paid-urls.js";
import "./targets/work.js";
import "./findings.js";
