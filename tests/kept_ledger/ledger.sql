BEGIN TRANSACTION;
CREATE TABLE remit_accounts (
	run BIGINT NOT NULL, 
	node TEXT NOT NULL, 
	steps BIGINT DEFAULT 0 NOT NULL, 
	calls BIGINT DEFAULT 0 NOT NULL, 
	corrections BIGINT DEFAULT 0 NOT NULL, 
	input_tokens BIGINT DEFAULT 0 NOT NULL, 
	output_tokens BIGINT DEFAULT 0 NOT NULL, 
	working_ms BIGINT DEFAULT 0 NOT NULL, 
	budget TEXT, 
	ceiling TEXT, 
	grounded BOOLEAN, 
	PRIMARY KEY (run, node)
)
 WITHOUT ROWID

;
INSERT INTO "remit_accounts" VALUES(9,'assess',1,1,0,10,5,3,NULL,NULL,NULL);
INSERT INTO "remit_accounts" VALUES(19,'assess',2,1,0,20,10,6,NULL,NULL,NULL);
INSERT INTO "remit_accounts" VALUES(24,'assess',3,3,0,30,15,6,NULL,NULL,NULL);
CREATE TABLE remit_artifacts (
	ref TEXT NOT NULL, 
	loose BIGINT, 
	body BLOB NOT NULL, 
	PRIMARY KEY (ref)
);
INSERT INTO "remit_artifacts" VALUES('43ccc4d00da648961a13d8f529f828b1b97e9ce5508188741a25fbc40b461404',NULL,X'2276657273696F6E22');
INSERT INTO "remit_artifacts" VALUES('c10ecea2c517a56ed81f7074dd407b13107def1e200b1e5952a95b326973e683',NULL,X'7B226964223A2276657273696F6E222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('192e80d1fe4e27d140b2db67853ff131d7a670e024c440098f759d2df9f2c230',NULL,X'227570677261646522');
INSERT INTO "remit_artifacts" VALUES('b3c524eb959f4570dc01b30df1ac1f5578b6cbbc5e8926e3963f600e2294a506',NULL,X'7B226964223A2275706772616465222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b',NULL,X'6E756C6C');
INSERT INTO "remit_artifacts" VALUES('b96b3eb9f8f68bef1e5e08ed887d878f7cc9b095a6b734851b578dd1003b3623',NULL,X'2273756363656564656422');
INSERT INTO "remit_artifacts" VALUES('9882a17844d23b84417f68ab23a4cc8c16c8b9cdf3aa1d98a170403bd2f49ce6',NULL,X'7B226964223A22737563636565646564222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('65e9de16e95f788729ce9a8b16e4cee1adbf2233a12bf9adf8d01efb3156059f',NULL,X'7B226F72646572223A22737563636565646564227D');
INSERT INTO "remit_artifacts" VALUES('98eee4863b56a30490c96b8f9a1108a32fd7e2ce2d9b539b9f8148bb68768628',NULL,X'227375636365656465643A207468616E6B20796F75205C753030303020F09F998222');
INSERT INTO "remit_artifacts" VALUES('0fedef6303aa64433946fdcc1ecf2d2c1c7b2e9ef5d6d95f246a83ee323a1c37',NULL,X'2273656E7422');
INSERT INTO "remit_artifacts" VALUES('a7de265d9c88a45ab96ddc00a4011338484295011feb3c12b9e63e69bc6f92e3',NULL,X'7B226964223A2273656E74222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('a2cc0c0fae7a4fd79e9bf24909a0adc552d27a8acd3ea9513bbb442be0f69b58',NULL,X'22756E73656E7422');
INSERT INTO "remit_artifacts" VALUES('bab22a97328cfa30bdbee50a40d4b0224298303298494f422eeb8a0eff03cddb',NULL,X'7B226964223A22756E73656E74222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('79d116a0c160c52732ff18be65ce4681d3bdf027cafd522cd1e076e816304379',NULL,X'2272756E6E696E6722');
INSERT INTO "remit_artifacts" VALUES('805307351f8f0f5bcf0bcba63e382e328f41657b6fe72d3ac62e30724a57b6ee',NULL,X'7B226964223A2272756E6E696E67222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('b140b5471558f75042af64877517cfb1f565a4cd0c68e726534822e9033bd277',NULL,X'2270726F6365737322');
INSERT INTO "remit_artifacts" VALUES('b3b8680baaeff5fc7f3903a61ca7dbefac345917cc9872805e20155a36166320',NULL,X'7B226964223A2270726F63657373222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('084c7dc88c6a0117a49c29e004c7033a2e8566f1dc3933929a2a4f9bab98a0e2',NULL,X'22686F6C64657222');
INSERT INTO "remit_artifacts" VALUES('a32d8a805dd425abe9fb1f289025e2bfc8fe9d2181c436b756f71f4b61f1ff9e',NULL,X'7B226964223A22686F6C646572222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('71584965a493f60e101775f20fe4380376c8e47ac71270e7cc66fa2e83528043',NULL,X'22636F6E766572736174696F6E22');
INSERT INTO "remit_artifacts" VALUES('fdcc7f428227a740b7ddb06586be003d3836c394f18bbbcfaa6f1efa20fbbc52',NULL,X'7B226964223A22636F6E766572736174696F6E222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('722bda58c2fba115c392ed1ced0c66654e9f4c199eeae1f3eadd278254c33a1d',NULL,X'7B226B696E64223A22726573706F6E7365222C226D6F64656C5F6E616D65223A227363726970746564222C227061727473223A5B7B2261726773223A7B226F72646572223A22636F6E766572736174696F6E227D2C22706172745F6B696E64223A22746F6F6C2D63616C6C222C22746F6F6C5F63616C6C5F6964223A2263616C6C5F305F30222C22746F6F6C5F6E616D65223A22686973746F7279227D5D7D');
INSERT INTO "remit_artifacts" VALUES('f1cd77c38e50da1f3c8e068fe32441f400c311c613c8923c27cf08165e12858a',NULL,X'7B22617267756D656E7473223A7B226F72646572223A22636F6E766572736174696F6E227D2C22726573756C74223A225468652070617263656C206F6620636F6E766572736174696F6E20617272697665642062726F6B656E2E222C22746F6F6C223A22686973746F7279227D');
INSERT INTO "remit_artifacts" VALUES('edf916f660660da65a1f21d7ab77d99621262f447acf39a4202ea81551863e66',NULL,X'22726574727922');
INSERT INTO "remit_artifacts" VALUES('0ed3530a74a32f2f15632b6134e2feac09dd8d39b46ba70da7ace69397e42f4f',NULL,X'7B226964223A227265747279222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('8bc31131a8a6f2b00f0c406e17cc4401b3e7320ffbb5b6b162cf46c9ae4347cd',NULL,X'2274696D657222');
INSERT INTO "remit_artifacts" VALUES('5be9838472d74b7675af33bfa7719f7bc24a010f14a74aead2f4cfb1dcbaad94',NULL,X'7B226964223A2274696D6572222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('23ddb743a4bb554673fd2c56222e76f80eabb19eabec90f0bd979233843315dc',NULL,X'226368696C6472656E22');
INSERT INTO "remit_artifacts" VALUES('1733365941818d79f1d20b8cbaada126d67df51f8cb1da48b14e74d3cc971ec8',NULL,X'7B226964223A226368696C6472656E222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('406ccc603d3a32345ddb27f4352c1cb2d0b193e8580617354041ff1ee355649e',NULL,X'226368696C6472656E203222');
INSERT INTO "remit_artifacts" VALUES('840f2d16bf0670869644c40639dac486705eb064c9bb4f4df2f9649bf1133ad5',NULL,X'226368696C6472656E203322');
INSERT INTO "remit_artifacts" VALUES('86dac4bbad5ffcf1d3ff73450b30757f717678ff1baeb9c563b6bcab94280756',NULL,X'226368696C6472656E203122');
INSERT INTO "remit_artifacts" VALUES('b193f58e61879b3b27d95ab174699b788172c1273d92190a96d553147158a94c',NULL,X'7B226964223A226368696C6472656E2031222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('fc0a23d877366e262c32c102ab3283c9fadbed8db6a1caefc3b994e5c19ee4c0',NULL,X'7B226964223A226368696C6472656E2032222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('92a3f522c89ee24b0e2812a44bc2279a525bbf70c6dd745cd014d74c97e840c2',NULL,X'226F7574636F6D6522');
INSERT INTO "remit_artifacts" VALUES('f9776b6cd3c48652317a77c39c63004a85c08d4bed5a698eac69c69a9b96d658',NULL,X'7B226964223A226F7574636F6D65222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('c1ea5ae2bd12c8a5ed8f2cbb79c680a3771cf2b71ac5d138eb21f8d9f116138e',NULL,X'227265736F7572636522');
INSERT INTO "remit_artifacts" VALUES('3d1f2ff3e144ce3c72a1cb5ce4d0d2d084ad5e614012268a530c4bdff67979ec',NULL,X'7B226964223A227265736F75726365222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('2d056c0111ed28e7dbee2e3a669613720fb9b89b1ecb2471ec297c616d0b6545',NULL,X'226C696D697422');
INSERT INTO "remit_artifacts" VALUES('f35096b3f3d0049dced077731123ab1b281d14b6a51a1e93b5ead27db48f0fb0',NULL,X'7B226964223A226C696D6974222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('66e1120ceeb7dc7ab97c25c8680bd3f3482ee8628959acbb6cf65e6917d6756a',NULL,X'227369676E616C22');
INSERT INTO "remit_artifacts" VALUES('5e575196e5d6c1beeb0f71e9be15c9f4f4d7de087da0159b98872abc3d59e0cc',NULL,X'7B226964223A227369676E616C222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('48aed2374cea5f3bbbee1c8742439be758dcc1e999e0e3f0e03c1ee80e3565a0',NULL,X'22696E70757422');
INSERT INTO "remit_artifacts" VALUES('5cc7c2e13f5bbc655c8201c1497518518c2e63ff8a0d99890cafdf78091bfd1f',NULL,X'7B226964223A22696E707574222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('bd9b2b32e3111a2ae8b2a7c351982c7b8b303f5676ed75a06650285df6f974ef',NULL,X'7B226B696E64223A22726573706F6E7365222C226D6F64656C5F6E616D65223A227363726970746564222C227061727473223A5B7B2261726773223A7B226F72646572223A22696E707574227D2C22706172745F6B696E64223A22746F6F6C2D63616C6C222C22746F6F6C5F63616C6C5F6964223A2263616C6C5F305F30222C22746F6F6C5F6E616D65223A22686973746F7279227D5D7D');
INSERT INTO "remit_artifacts" VALUES('b1c99c312ebec0f031ca120d24ee4b7f16e278d985aa004a629bd4b6ebe4f9a8',NULL,X'7B22617267756D656E7473223A7B226F72646572223A22696E707574227D2C22726573756C74223A225468652070617263656C206F6620696E70757420617272697665642062726F6B656E2E222C22746F6F6C223A22686973746F7279227D');
INSERT INTO "remit_artifacts" VALUES('204c550e503e6e3d8ca9cca2f03ad9df6ef60bcd1da4ddcadad7350795731e8e',NULL,X'7B226B696E64223A22726573706F6E7365222C226D6F64656C5F6E616D65223A227363726970746564222C227061727473223A5B7B2261726773223A7B227175657374696F6E223A2257617320697420696E73757265643F227D2C22706172745F6B696E64223A22746F6F6C2D63616C6C222C22746F6F6C5F63616C6C5F6964223A2263616C6C5F315F30222C22746F6F6C5F6E616D65223A2261736B227D5D7D');
INSERT INTO "remit_artifacts" VALUES('54de280ca0b7d23f2967f7761bd8e1cf87ee68f4fc0ab1db5b80130e2e90c64b',NULL,X'22617070726F76616C22');
INSERT INTO "remit_artifacts" VALUES('09a13592650af34a98641137bf46d6e770c087697b842c573187f015cb2f40b5',NULL,X'7B226964223A22617070726F76616C222C227072696365223A223235302E3030227D');
INSERT INTO "remit_artifacts" VALUES('93c690a9a04a5711face8b417afc30bbf1e45891abb84979d640423946c454d7',NULL,X'22647261696E22');
INSERT INTO "remit_artifacts" VALUES('f0a184677b94e763a888040f2f2304d1441c00f8911ed258357209e49e2b889c',NULL,X'7B226964223A22647261696E222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('bfc770512cc135558a1a656c236024fb9e7e51d7e53055c2cb406be67951ace3',NULL,X'2266656E636522');
INSERT INTO "remit_artifacts" VALUES('a6ca3cae3cb26d404f38fa072e74f128edfedd1c3faf9d4f898846d3f7497089',NULL,X'7B226964223A2266656E6365222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('f6a7353e2ee11da2421e532f9f8b1d35511d74467d88c7c3028808ea976d1b3c',NULL,X'227265636F7665727922');
INSERT INTO "remit_artifacts" VALUES('951b1fd3f625fdbf89975f44d0d226c22b46860163e592314442bc1b963b7dae',NULL,X'7B226964223A227265636F76657279222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('6928fdbe200b3de54e47692184a9081b0808ac629f32e121665690dd0e0a0a53',NULL,X'2262756467657422');
INSERT INTO "remit_artifacts" VALUES('a647bca60a3e266d7c2b8320754a72299d6a6b4fbe926302533e6afb64e9b288',NULL,X'7B226964223A22627564676574222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('0ef85cbe59c7b2bcbf23a26b59e57afc101b9c84413d953455f712bc023c9b01',NULL,X'7B226B696E64223A22726573706F6E7365222C226D6F64656C5F6E616D65223A227363726970746564222C227061727473223A5B7B2261726773223A7B226F72646572223A22627564676574227D2C22706172745F6B696E64223A22746F6F6C2D63616C6C222C22746F6F6C5F63616C6C5F6964223A2263616C6C5F305F30222C22746F6F6C5F6E616D65223A22686973746F7279227D5D7D');
INSERT INTO "remit_artifacts" VALUES('fe93b6a1841f41dc78e89d91d37b2e248084dce3602b30b1d91f5ebee38930b8',NULL,X'7B22617267756D656E7473223A7B226F72646572223A22627564676574227D2C22726573756C74223A225468652070617263656C206F662062756467657420617272697665642062726F6B656E2E222C22746F6F6C223A22686973746F7279227D');
INSERT INTO "remit_artifacts" VALUES('a73faf44a6927fb2e42add6b52aeb9e2b19434a62a74d35f3e01136fa6ef7d9a',NULL,X'7B226B696E64223A22726573706F6E7365222C226D6F64656C5F6E616D65223A227363726970746564222C227061727473223A5B7B2261726773223A7B226F72646572223A22697473206669727374207477696E227D2C22706172745F6B696E64223A22746F6F6C2D63616C6C222C22746F6F6C5F63616C6C5F6964223A2263616C6C5F315F30222C22746F6F6C5F6E616D65223A22686973746F7279227D5D7D');
INSERT INTO "remit_artifacts" VALUES('299784564589cdee4c8d6f32d9051551af5cd9b65d86ed424d56ce5ec24c8e51',NULL,X'7B22617267756D656E7473223A7B226F72646572223A22697473206669727374207477696E227D2C22726573756C74223A225468652070617263656C206F6620697473206669727374207477696E20617272697665642062726F6B656E2E222C22746F6F6C223A22686973746F7279227D');
INSERT INTO "remit_artifacts" VALUES('9098550cdd876a720f2f533600c2d3b409700d479850467c7d586d00af3bba7c',NULL,X'7B226B696E64223A22726573706F6E7365222C226D6F64656C5F6E616D65223A227363726970746564222C227061727473223A5B7B2261726773223A7B226F72646572223A22697473207365636F6E64207477696E227D2C22706172745F6B696E64223A22746F6F6C2D63616C6C222C22746F6F6C5F63616C6C5F6964223A2263616C6C5F325F30222C22746F6F6C5F6E616D65223A22686973746F7279227D5D7D');
INSERT INTO "remit_artifacts" VALUES('a9019658068331e562cba73b967a7d682740a785246e04e9c1cf9e471e64372c',NULL,X'7B22617267756D656E7473223A7B226F72646572223A22697473207365636F6E64207477696E227D2C22726573756C74223A225468652070617263656C206F6620697473207365636F6E64207477696E20617272697665642062726F6B656E2E222C22746F6F6C223A22686973746F7279227D');
INSERT INTO "remit_artifacts" VALUES('d2f88d9c865e0709761ef96771df45593cc185ac902cfe3ecbb9578129edcf1c',NULL,X'2270617573656422');
INSERT INTO "remit_artifacts" VALUES('0387d494f4131588f21f7c28af9aa24fa06304a8748c0b531c1e548a2f6bed2a',NULL,X'7B226964223A22706175736564222C227072696365223A2231322E3530227D');
INSERT INTO "remit_artifacts" VALUES('bc238743df4ce83909935b2857ff5154ff3b8a4ca17e60f51edb86d8d9b9eda3',NULL,X'22323032302D30312D30315430303A30303A30305A22');
INSERT INTO "remit_artifacts" VALUES('ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3',NULL,X'22636F6E6669726D6174696F6E22');
INSERT INTO "remit_artifacts" VALUES('b2437a6aa53010b70011f253d0ef2e75d5a15350811531d9b82c27e77a706081',NULL,X'22616E7377657222');
INSERT INTO "remit_artifacts" VALUES('15b490ee176bfe3f1065942fd75feec8e02c2d9beeaca063b55a973f0da8c0e4',NULL,X'2272657061697222');
INSERT INTO "remit_artifacts" VALUES('2c0a83f10ab5ec53eb77b5aafdcaf5b8d4abe3e3b8cccdf9edf563d315dd4738',NULL,X'2271756575656422');
CREATE TABLE remit_claims (
	root BIGINT NOT NULL, 
	effect TEXT NOT NULL, 
	run BIGINT NOT NULL, 
	node TEXT NOT NULL, 
	output TEXT NOT NULL, 
	PRIMARY KEY (root, effect)
);
CREATE TABLE remit_commands (
	id TEXT NOT NULL, 
	content TEXT NOT NULL, 
	answer TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE remit_condemned (
	family BIGINT NOT NULL, 
	PRIMARY KEY (family)
);
CREATE TABLE remit_definitions (
	digest TEXT NOT NULL, 
	workflow TEXT NOT NULL, 
	"plan" TEXT NOT NULL, 
	target TEXT, 
	seen_ms BIGINT NOT NULL, 
	PRIMARY KEY (digest)
);
INSERT INTO "remit_definitions" VALUES('04c5cf79b01ae61c5ae592fe58d3954f989d5c78bf11ac3f00559e8b661ea0e2','revised','{"budget":null,"digest":"04c5cf79b01ae61c5ae592fe58d3954f989d5c78bf11ac3f00559e8b661ea0e2","has_contract":false,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","id":"weigh","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","reads":["requirement"],"title":"weigh"},{"child":null,"digest":"3c9fc0e803d431104b1df20235e6b392e7bafec208540cf2a8e98c590339f096","id":"released","kind":"signal","local":false,"needs":[],"on":"success","optional":false,"output_schema":{},"own_digest":"3c9fc0e803d431104b1df20235e6b392e7bafec208540cf2a8e98c590339f096","reads":[],"title":"released"},{"child":null,"digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","id":"pay","kind":"effect","local":false,"needs":["weigh"],"on":"success","optional":false,"output_schema":{"properties":{"order":{"title":"Order","type":"string"}},"required":["order"],"title":"Slip","type":"object"},"own_digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","reads":["weigh"],"title":"pay"},{"child":null,"digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","id":"thank","kind":"code","local":false,"needs":["pay"],"on":"success","optional":false,"output_schema":null,"own_digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","reads":["pay"],"title":"thank"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"1","workflow":"revised"}','kept_ledger.shop',1577836800060);
INSERT INTO "remit_definitions" VALUES('a94a98b01ace7e8d1047fc1619c504f7ea73926e90a1cfccee497e7e3b287cbb','plain','{"budget":null,"digest":"a94a98b01ace7e8d1047fc1619c504f7ea73926e90a1cfccee497e7e3b287cbb","has_contract":false,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","id":"weigh","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","reads":["requirement"],"title":"weigh"},{"child":null,"digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","id":"pay","kind":"effect","local":false,"needs":["weigh"],"on":"success","optional":false,"output_schema":{"properties":{"order":{"title":"Order","type":"string"}},"required":["order"],"title":"Slip","type":"object"},"own_digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","reads":["weigh"],"title":"pay"},{"child":null,"digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","id":"thank","kind":"code","local":false,"needs":["pay"],"on":"success","optional":false,"output_schema":null,"own_digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","reads":["pay"],"title":"thank"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"1","workflow":"plain"}','kept_ledger.shop',1577836801030);
INSERT INTO "remit_definitions" VALUES('177f4781c8a29d053efbf3b87337c899c217d8e4431ed872a0c15a76feabd45f','packed','{"budget":null,"digest":"177f4781c8a29d053efbf3b87337c899c217d8e4431ed872a0c15a76feabd45f","has_contract":false,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","id":"weigh","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","reads":["requirement"],"title":"weigh"},{"child":null,"digest":"dff95076f516b5fea26453cc7f2214618a075fa74d8b4050c1fbae2b8cee92dc","id":"pack","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"dff95076f516b5fea26453cc7f2214618a075fa74d8b4050c1fbae2b8cee92dc","reads":["requirement"],"title":"pack"},{"child":null,"digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","id":"pay","kind":"effect","local":false,"needs":["weigh"],"on":"success","optional":false,"output_schema":{"properties":{"order":{"title":"Order","type":"string"}},"required":["order"],"title":"Slip","type":"object"},"own_digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","reads":["weigh"],"title":"pay"},{"child":null,"digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","id":"thank","kind":"code","local":false,"needs":["pay"],"on":"success","optional":false,"output_schema":null,"own_digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","reads":["pay"],"title":"thank"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"1","workflow":"packed"}','kept_ledger.shop',1577836800308);
INSERT INTO "remit_definitions" VALUES('5a30e67e3c23021f88971dc25b2572864553b5f45b92786cd35c631a3baa72de','hasty','{"budget":null,"digest":"5a30e67e3c23021f88971dc25b2572864553b5f45b92786cd35c631a3baa72de","has_contract":false,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","id":"weigh","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","reads":["requirement"],"title":"weigh"},{"child":null,"digest":"dff95076f516b5fea26453cc7f2214618a075fa74d8b4050c1fbae2b8cee92dc","id":"pack","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"dff95076f516b5fea26453cc7f2214618a075fa74d8b4050c1fbae2b8cee92dc","reads":["requirement"],"title":"pack"},{"child":null,"digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","id":"pay","kind":"effect","local":false,"needs":["weigh"],"on":"success","optional":false,"output_schema":{"properties":{"order":{"title":"Order","type":"string"}},"required":["order"],"title":"Slip","type":"object"},"own_digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","reads":["weigh"],"title":"pay"},{"child":null,"digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","id":"thank","kind":"code","local":false,"needs":["pay"],"on":"success","optional":false,"output_schema":null,"own_digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","reads":["pay"],"title":"thank"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"1","workflow":"hasty"}','kept_ledger.shop',1577836800308);
INSERT INTO "remit_definitions" VALUES('cb03c9a41ab8933db54874d82d86ad561f1515cb754fc81997a44d10dd7cc050','limited','{"budget":null,"digest":"cb03c9a41ab8933db54874d82d86ad561f1515cb754fc81997a44d10dd7cc050","has_contract":false,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","id":"weigh","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","reads":["requirement"],"title":"weigh"},{"child":null,"digest":"dff95076f516b5fea26453cc7f2214618a075fa74d8b4050c1fbae2b8cee92dc","id":"pack","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"dff95076f516b5fea26453cc7f2214618a075fa74d8b4050c1fbae2b8cee92dc","reads":["requirement"],"title":"pack"},{"child":null,"digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","id":"pay","kind":"effect","local":false,"needs":["weigh"],"on":"success","optional":false,"output_schema":{"properties":{"order":{"title":"Order","type":"string"}},"required":["order"],"title":"Slip","type":"object"},"own_digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","reads":["weigh"],"title":"pay"},{"child":null,"digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","id":"thank","kind":"code","local":false,"needs":["pay"],"on":"success","optional":false,"output_schema":null,"own_digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","reads":["pay"],"title":"thank"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"1","workflow":"limited"}','kept_ledger.shop',1577836800308);
INSERT INTO "remit_definitions" VALUES('3aadb27f7263db504785b9a478add5620414bee2e9bb5e38f9333e2b51726a23','fetched','{"budget":null,"digest":"3aadb27f7263db504785b9a478add5620414bee2e9bb5e38f9333e2b51726a23","has_contract":false,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","id":"weigh","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","reads":["requirement"],"title":"weigh"},{"child":null,"digest":"78dd5db4a3cda06fc67ac960e70d8e50b30d529d225310b51e9de19c51e4cec6","id":"fetch","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"78dd5db4a3cda06fc67ac960e70d8e50b30d529d225310b51e9de19c51e4cec6","reads":["requirement"],"title":"fetch"},{"child":null,"digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","id":"pay","kind":"effect","local":false,"needs":["weigh"],"on":"success","optional":false,"output_schema":{"properties":{"order":{"title":"Order","type":"string"}},"required":["order"],"title":"Slip","type":"object"},"own_digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","reads":["weigh"],"title":"pay"},{"child":null,"digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","id":"thank","kind":"code","local":false,"needs":["pay"],"on":"success","optional":false,"output_schema":null,"own_digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","reads":["pay"],"title":"thank"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"1","workflow":"fetched"}','kept_ledger.shop',1577836800308);
INSERT INTO "remit_definitions" VALUES('4494c76374e019bd78a1a7eebcca15a07e50f27064014f4e66a929e71b2c069a','rested','{"budget":null,"digest":"4494c76374e019bd78a1a7eebcca15a07e50f27064014f4e66a929e71b2c069a","has_contract":false,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","id":"weigh","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","reads":["requirement"],"title":"weigh"},{"child":null,"digest":"6cc21455249d0394d6f9d50858ca3a5c8828ca5a8839a1a97e465b361591f2a8","id":"rest","kind":"sleep","local":false,"needs":[],"on":"success","optional":false,"output_schema":null,"own_digest":"6cc21455249d0394d6f9d50858ca3a5c8828ca5a8839a1a97e465b361591f2a8","reads":[],"title":"rest"},{"child":null,"digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","id":"pay","kind":"effect","local":false,"needs":["weigh"],"on":"success","optional":false,"output_schema":{"properties":{"order":{"title":"Order","type":"string"}},"required":["order"],"title":"Slip","type":"object"},"own_digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","reads":["weigh"],"title":"pay"},{"child":null,"digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","id":"thank","kind":"code","local":false,"needs":["pay"],"on":"success","optional":false,"output_schema":null,"own_digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","reads":["pay"],"title":"thank"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"1","workflow":"rested"}','kept_ledger.shop',1577836800308);
INSERT INTO "remit_definitions" VALUES('31357f7c6391dec102955bebfd8dbfb859beef470a1b9654281aee5689c9f9af','held','{"budget":null,"digest":"31357f7c6391dec102955bebfd8dbfb859beef470a1b9654281aee5689c9f9af","has_contract":false,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","id":"weigh","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","reads":["requirement"],"title":"weigh"},{"child":null,"digest":"339a272dc6fa11410e58c9bd4490e0311135d77c5be3e3944f717b2f777e88e3","id":"released","kind":"signal","local":false,"needs":[],"on":"success","optional":false,"output_schema":{"format":"date-time","type":"string"},"own_digest":"339a272dc6fa11410e58c9bd4490e0311135d77c5be3e3944f717b2f777e88e3","reads":[],"title":"released"},{"child":null,"digest":"ca4aab27b06f7964d69c6f03b7a6c9a0c6a030b0dfc51f705b495ec3d5f03876","id":"heard","kind":"code","local":false,"needs":["released"],"on":"success","optional":false,"output_schema":null,"own_digest":"ca4aab27b06f7964d69c6f03b7a6c9a0c6a030b0dfc51f705b495ec3d5f03876","reads":["released"],"title":"heard"},{"child":null,"digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","id":"pay","kind":"effect","local":false,"needs":["weigh"],"on":"success","optional":false,"output_schema":{"properties":{"order":{"title":"Order","type":"string"}},"required":["order"],"title":"Slip","type":"object"},"own_digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","reads":["weigh"],"title":"pay"},{"child":null,"digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","id":"thank","kind":"code","local":false,"needs":["pay"],"on":"success","optional":false,"output_schema":null,"own_digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","reads":["pay"],"title":"thank"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"1","workflow":"held"}','kept_ledger.shop',1577836800308);
INSERT INTO "remit_definitions" VALUES('6f18e6b81641dcb1eb2b16cfd33488742ae5b4545bc5d6524b0cb44305c4a1ff','bundle','{"budget":null,"digest":"6f18e6b81641dcb1eb2b16cfd33488742ae5b4545bc5d6524b0cb44305c4a1ff","has_contract":false,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","id":"weigh","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","reads":["requirement"],"title":"weigh"},{"child":{"acts":true,"collect":false,"concurrency":2,"digest":"4494c76374e019bd78a1a7eebcca15a07e50f27064014f4e66a929e71b2c069a","workflow":"rested"},"digest":"6c581435fa260e8cf09463700509503c7d1a9d911f5d0c4a521f7c6193c89a15","id":"parts","kind":"map","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"0d17ec00a60fa0c22fdbe084f58cc0ab3612c483b29674e18db29614c3ae47b6","reads":["requirement"],"title":"parts"},{"child":null,"digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","id":"pay","kind":"effect","local":false,"needs":["weigh"],"on":"success","optional":false,"output_schema":{"properties":{"order":{"title":"Order","type":"string"}},"required":["order"],"title":"Slip","type":"object"},"own_digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","reads":["weigh"],"title":"pay"},{"child":null,"digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","id":"thank","kind":"code","local":false,"needs":["pay"],"on":"success","optional":false,"output_schema":null,"own_digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","reads":["pay"],"title":"thank"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"1","workflow":"bundle"}','kept_ledger.shop',1577836800308);
INSERT INTO "remit_definitions" VALUES('02f5f397bf507309b2ba5f2ccde5512879e91a75615663049cae8d7be6fe18d4','assessed','{"budget":null,"digest":"02f5f397bf507309b2ba5f2ccde5512879e91a75615663049cae8d7be6fe18d4","has_contract":false,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","id":"weigh","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","reads":["requirement"],"title":"weigh"},{"child":null,"digest":"a2f66805d80bf6b8677018aec7bc71c461028747ebda03ef066ada573fafb188","id":"assess","kind":"agent","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"a2f66805d80bf6b8677018aec7bc71c461028747ebda03ef066ada573fafb188","reads":["requirement"],"title":"assess"},{"child":null,"digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","id":"pay","kind":"effect","local":false,"needs":["weigh"],"on":"success","optional":false,"output_schema":{"properties":{"order":{"title":"Order","type":"string"}},"required":["order"],"title":"Slip","type":"object"},"own_digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","reads":["weigh"],"title":"pay"},{"child":null,"digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","id":"thank","kind":"code","local":false,"needs":["pay"],"on":"success","optional":false,"output_schema":null,"own_digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","reads":["pay"],"title":"thank"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"1","workflow":"assessed"}','kept_ledger.shop',1577836800308);
INSERT INTO "remit_definitions" VALUES('637930a28be6ec668b67d50a9152638a9367ad28d47e6a49960daf036480288c','vaulted','{"budget":null,"digest":"637930a28be6ec668b67d50a9152638a9367ad28d47e6a49960daf036480288c","has_contract":false,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","id":"weigh","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","reads":["requirement"],"title":"weigh"},{"child":null,"digest":"25ede06ae205dc983a3be3224e7db798cd39ae75ea7ac798dd704609f6c07f2b","id":"pay","kind":"effect","local":false,"needs":["weigh"],"on":"success","optional":false,"output_schema":{"properties":{"order":{"title":"Order","type":"string"}},"required":["order"],"title":"Slip","type":"object"},"own_digest":"25ede06ae205dc983a3be3224e7db798cd39ae75ea7ac798dd704609f6c07f2b","reads":["weigh"],"title":"pay"},{"child":null,"digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","id":"thank","kind":"code","local":false,"needs":["pay"],"on":"success","optional":false,"output_schema":null,"own_digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","reads":["pay"],"title":"thank"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"1","workflow":"vaulted"}','kept_ledger.shop',1577836800308);
INSERT INTO "remit_definitions" VALUES('36bcf272179fd48bf66f71e62036d101751559da88a415cfe34f0201e7bf1369','posted','{"budget":null,"digest":"36bcf272179fd48bf66f71e62036d101751559da88a415cfe34f0201e7bf1369","has_contract":false,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","id":"weigh","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","reads":["requirement"],"title":"weigh"},{"child":null,"digest":"7234809dd0d97c14cfd2b2295c43e23e25a7dcd000849df50ca3ccfb3f21608b","id":"pay","kind":"effect","local":false,"needs":["weigh"],"on":"success","optional":false,"output_schema":{"properties":{"order":{"title":"Order","type":"string"}},"required":["order"],"title":"Slip","type":"object"},"own_digest":"7234809dd0d97c14cfd2b2295c43e23e25a7dcd000849df50ca3ccfb3f21608b","reads":["weigh"],"title":"pay"},{"child":null,"digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","id":"thank","kind":"code","local":false,"needs":["pay"],"on":"success","optional":false,"output_schema":null,"own_digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","reads":["pay"],"title":"thank"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"1","workflow":"posted"}','kept_ledger.shop',1577836800308);
INSERT INTO "remit_definitions" VALUES('464d50c769f9185e65260d4b6b35d754055f4641011ee66f5f9d8b67023dcb33','revised','{"budget":null,"digest":"464d50c769f9185e65260d4b6b35d754055f4641011ee66f5f9d8b67023dcb33","has_contract":false,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","id":"weigh","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","reads":["requirement"],"title":"weigh"},{"child":null,"digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","id":"pay","kind":"effect","local":false,"needs":["weigh"],"on":"success","optional":false,"output_schema":{"properties":{"order":{"title":"Order","type":"string"}},"required":["order"],"title":"Slip","type":"object"},"own_digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","reads":["weigh"],"title":"pay"},{"child":null,"digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","id":"thank","kind":"code","local":false,"needs":["pay"],"on":"success","optional":false,"output_schema":null,"own_digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","reads":["pay"],"title":"thank"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"2","workflow":"revised"}','kept_ledger.shop',1577836800308);
INSERT INTO "remit_definitions" VALUES('5c99a0d1dcc70b05f92b753153094b3c78753235ba4d4c7269d8ada5c9e43ede','quoted','{"budget":null,"digest":"5c99a0d1dcc70b05f92b753153094b3c78753235ba4d4c7269d8ada5c9e43ede","has_contract":true,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"cc9849256c25fefcd66ab97a7873dac272f13d705fd27a30ea26d2c2e9ecf785","id":"note","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"cc9849256c25fefcd66ab97a7873dac272f13d705fd27a30ea26d2c2e9ecf785","reads":["requirement"],"title":"note"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"1","workflow":"quoted"}','kept_ledger.shop',1577836800308);
INSERT INTO "remit_definitions" VALUES('fbb6f9c1bb70e4174d92e6577939936a6f18d0da30b4aa2b7c4b98da5d7dbe85','addressed','{"budget":null,"digest":"fbb6f9c1bb70e4174d92e6577939936a6f18d0da30b4aa2b7c4b98da5d7dbe85","has_contract":true,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"94b9bc6b0cbb13390ee20ebf86a4914711f84ced862613056775dccc126dc03f","id":"note","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"94b9bc6b0cbb13390ee20ebf86a4914711f84ced862613056775dccc126dc03f","reads":["requirement"],"title":"note"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"1","workflow":"addressed"}','kept_ledger.shop',1577836800308);
INSERT INTO "remit_definitions" VALUES('64e21d37d5f92d3182e63f57ff0b87653144f4d12bd19e577dd492fa5435c881','wrapped','{"budget":null,"digest":"64e21d37d5f92d3182e63f57ff0b87653144f4d12bd19e577dd492fa5435c881","has_contract":true,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"eb1278031253a393f2861e157291d9f793eea6d20f01c61579862dc60e72271a","id":"note","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"eb1278031253a393f2861e157291d9f793eea6d20f01c61579862dc60e72271a","reads":["requirement"],"title":"note"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"1","workflow":"wrapped"}','kept_ledger.shop',1577836800308);
INSERT INTO "remit_definitions" VALUES('06269483f1b948f064b06d88f872d883ecebffbcc9f2399b561b0221402244eb','sold','{"budget":null,"digest":"06269483f1b948f064b06d88f872d883ecebffbcc9f2399b561b0221402244eb","has_contract":true,"input_schema":{"type":"string"},"nodes":[{"child":null,"digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","id":"weigh","kind":"code","local":false,"needs":["requirement"],"on":"success","optional":false,"output_schema":null,"own_digest":"38c0c75c04d5038d1fd5915310450d0c1596a76e25d69ce073b9343b8a67e29f","reads":["requirement"],"title":"weigh"},{"child":null,"digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","id":"pay","kind":"effect","local":false,"needs":["weigh"],"on":"success","optional":false,"output_schema":{"properties":{"order":{"title":"Order","type":"string"}},"required":["order"],"title":"Slip","type":"object"},"own_digest":"fa5e9199a2ef9f5a37892ab5ea8fa345a0cd4ba55de3899bd6abec801d31ab7e","reads":["weigh"],"title":"pay"},{"child":null,"digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","id":"thank","kind":"code","local":false,"needs":["pay"],"on":"success","optional":false,"output_schema":null,"own_digest":"09de1061b7b936030c941f059f1bef0809ea49b73d4b3470bf4844b4280d37af","reads":["pay"],"title":"thank"}],"rules":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b","team":false,"version":"1","workflow":"sold"}','kept_ledger.shop',1577836800308);
CREATE TABLE remit_effects (
	number INTEGER NOT NULL, 
	id TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	run BIGINT NOT NULL, 
	run_id TEXT NOT NULL, 
	task BIGINT, 
	workflow TEXT NOT NULL, 
	generation INTEGER NOT NULL, 
	node TEXT NOT NULL, 
	adapter TEXT NOT NULL, 
	version TEXT NOT NULL, 
	target TEXT NOT NULL, 
	request TEXT NOT NULL, 
	repeatable BOOLEAN NOT NULL, 
	cleanup BOOLEAN NOT NULL, 
	created_ms BIGINT NOT NULL, 
	pool BIGINT, 
	pool_owner BIGINT, 
	state TEXT NOT NULL, 
	problem TEXT, 
	resources TEXT, 
	reason TEXT, 
	earlier TEXT, 
	asks INTEGER NOT NULL, 
	expires_ms BIGINT, 
	approved_by TEXT, 
	approved_ms BIGINT, 
	sends INTEGER NOT NULL, 
	retries_max INTEGER NOT NULL, 
	dispatched_ms BIGINT, 
	sender TEXT, 
	gone_ms BIGINT, 
	resent BOOLEAN NOT NULL, 
	stray BOOLEAN NOT NULL, 
	looks INTEGER NOT NULL, 
	failed_looks INTEGER NOT NULL, 
	restore BIGINT, 
	receipt TEXT, 
	held_run BIGINT, 
	held_generation INTEGER, 
	held_node TEXT, 
	settled_ms BIGINT, 
	PRIMARY KEY (number), 
	CONSTRAINT state_known CHECK (state IN ('asking', 'prepared', 'dispatched', 'unknown', 'applied', 'failed', 'denied', 'abandoned')), 
	CONSTRAINT receipt_iff_applied CHECK ((state = 'applied') = (receipt IS NOT NULL)), 
	CONSTRAINT sender_iff_unsettled CHECK ((state = 'dispatched' OR state = 'unknown') = (sender IS NOT NULL))
);
INSERT INTO "remit_effects" VALUES(1,'kzdnm6xosz2z2d3u','36c177ba4f1792d898103585e2e22831',3,'zpzpdjldh2vcf3df',NULL,'plain',1,'pay','card','1','main account','9882a17844d23b84417f68ab23a4cc8c16c8b9cdf3aa1d98a170403bd2f49ce6',0,0,1577836800334,NULL,NULL,'applied',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1,3,1577836800337,NULL,NULL,0,0,0,0,NULL,'65e9de16e95f788729ce9a8b16e4cee1adbf2233a12bf9adf8d01efb3156059f',3,1,'pay',1577836800340);
INSERT INTO "remit_effects" VALUES(2,'tjlyswpajsvz2pfn','e3d1c02aaf1d6487864c91d1dec3ca34',4,'yyvdif4pgjk6r45a',NULL,'plain',1,'pay','card','1','main account','a7de265d9c88a45ab96ddc00a4011338484295011feb3c12b9e63e69bc6f92e3',0,0,1577836800344,NULL,NULL,'dispatched',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1,3,1577836800346,'{"machine":{"boot":"its boot","name":"till","namespace":"its namespace","serial":"its serial"},"pid":24805,"started":11916.15}',NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "remit_effects" VALUES(3,'f4u6ygngdoz6ybe4','e6a9bf15da3b510eaa16057c8804e5e4',5,'jd6plfntpmwpffxc',NULL,'plain',1,'pay','card','1','main account','bab22a97328cfa30bdbee50a40d4b0224298303298494f422eeb8a0eff03cddb',0,0,1577836800352,NULL,NULL,'dispatched',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,1,3,1577836800353,'{"machine":{"boot":"its boot","name":"till","namespace":"its namespace","serial":"its serial"},"pid":24805,"started":11916.15}',NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "remit_effects" VALUES(4,'c4bpuszrou2v6oph','63f5f612548ec26030f28d95d3cf8f29',15,'52hs23zeitfcfzxr',NULL,'vaulted',1,'pay','vault','1','main account','f9776b6cd3c48652317a77c39c63004a85c08d4bed5a698eac69c69a9b96d658',0,0,1577836800449,NULL,NULL,'unknown','{"afresh":false,"code":"E_OUTCOME_UNKNOWN","evidence":[],"message":"`execute` raised ConnectionResetError","next":null,"node":null,"traceback":"Traceback (most recent call last):\n  File \"kept_ledger/shop.py\", line 34, in execute\n    await ctx.deps.send(request.id, key)\n  File \"kept_ledger/make.py\", line 58, in send\n    raise ConnectionResetError\nConnectionResetError\n"}','["vault"]',NULL,NULL,0,NULL,NULL,NULL,1,3,1577836800451,'{"machine":{"boot":"its boot","name":"till","namespace":"its namespace","serial":"its serial"},"pid":24805,"started":11916.15}',1577836800454,0,0,2,2,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "remit_effects" VALUES(5,'7y7rrqmdexyoxaog','636a2265bd11398f4579fd7be6683f0c',16,'ojxeiyyzgfl6iiyk',NULL,'vaulted',1,'pay','vault','1','main account','3d1f2ff3e144ce3c72a1cb5ce4d0d2d084ad5e614012268a530c4bdff67979ec',0,0,1577836800465,NULL,NULL,'prepared',NULL,'["vault"]',NULL,NULL,0,NULL,NULL,NULL,0,0,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "remit_effects" VALUES(6,'w4hqzoi5qtqcme4d','3c4f348ad901807791d30e91b52155b2',20,'lkx6fk2evg5g2i6g',NULL,'plain',1,'pay','card','1','main account','09a13592650af34a98641137bf46d6e770c087697b842c573187f015cb2f40b5',0,0,1577836800510,NULL,NULL,'asking',NULL,NULL,'it is a large sum',NULL,1,NULL,NULL,NULL,0,0,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
INSERT INTO "remit_effects" VALUES(7,'wkkkfbn2segfe3hx','63d58212799d57bd0f7f229a362dba58',22,'dubevcd3e5f65d4f',NULL,'posted',1,'pay','post','1','main account','a6ca3cae3cb26d404f38fa072e74f128edfedd1c3faf9d4f898846d3f7497089',0,0,1577836800828,NULL,NULL,'prepared',NULL,NULL,NULL,NULL,0,NULL,NULL,NULL,0,0,NULL,NULL,NULL,0,0,0,0,NULL,NULL,NULL,NULL,NULL,NULL);
CREATE TABLE remit_events (
	seq INTEGER NOT NULL, 
	run BIGINT, 
	at_ms BIGINT NOT NULL, 
	kind TEXT NOT NULL, 
	generation INTEGER NOT NULL, 
	node TEXT, 
	attempt INTEGER, 
	data TEXT, 
	task BIGINT, 
	PRIMARY KEY (seq)
);
INSERT INTO "remit_events" VALUES(1,1,1577836800072,'run.started',1,NULL,NULL,'{"input":"43ccc4d00da648961a13d8f529f828b1b97e9ce5508188741a25fbc40b461404"}',NULL);
INSERT INTO "remit_events" VALUES(2,1,1577836800072,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(3,1,1577836800081,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(4,1,1577836800081,'node.started',1,'released',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(5,1,1577836800093,'run.waiting',1,NULL,NULL,'{"reason":"signal"}',NULL);
INSERT INTO "remit_events" VALUES(6,2,1577836800097,'run.started',1,NULL,NULL,'{"input":"192e80d1fe4e27d140b2db67853ff131d7a670e024c440098f759d2df9f2c230"}',NULL);
INSERT INTO "remit_events" VALUES(7,2,1577836800097,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(8,2,1577836800099,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(9,2,1577836800099,'node.started',1,'released',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(10,2,1577836800100,'run.waiting',1,NULL,NULL,'{"reason":"signal"}',NULL);
INSERT INTO "remit_events" VALUES(11,1,1577836800259,'signal.received',1,'released',NULL,'{"by":"clerk","payload":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b"}',NULL);
INSERT INTO "remit_events" VALUES(12,2,1577836800264,'signal.received',1,'released',NULL,'{"by":"clerk","payload":"74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b"}',NULL);
INSERT INTO "remit_events" VALUES(13,1,1577836800307,'run.waiting',1,NULL,NULL,'{"code":"WORKFLOW_VERSION_UNAVAILABLE","message":"No worker holds this run''s definition of `revised` (04c5cf79b01a). In the one at hand (464d50c769f9), version 1 became 2, node `released` is gone.","reason":"version"}',NULL);
INSERT INTO "remit_events" VALUES(14,2,1577836800307,'run.waiting',1,NULL,NULL,'{"code":"WORKFLOW_VERSION_UNAVAILABLE","message":"No worker holds this run''s definition of `revised` (04c5cf79b01a). In the one at hand (464d50c769f9), version 1 became 2, node `released` is gone.","reason":"version"}',NULL);
INSERT INTO "remit_events" VALUES(15,3,1577836800332,'run.started',1,NULL,NULL,'{"input":"b96b3eb9f8f68bef1e5e08ed887d878f7cc9b095a6b734851b578dd1003b3623"}',NULL);
INSERT INTO "remit_events" VALUES(16,3,1577836800332,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(17,3,1577836800334,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(18,3,1577836800334,'node.started',1,'pay',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(19,3,1577836800337,'effect.dispatched',1,'pay',NULL,'{"adapter":"card","effect":"kzdnm6xosz2z2d3u"}',NULL);
INSERT INTO "remit_events" VALUES(20,3,1577836800340,'effect.applied',1,'pay',NULL,'{"effect":"kzdnm6xosz2z2d3u","receipt":"65e9de16e95f788729ce9a8b16e4cee1adbf2233a12bf9adf8d01efb3156059f"}',NULL);
INSERT INTO "remit_events" VALUES(21,3,1577836800340,'node.succeeded',1,'pay',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(22,3,1577836800340,'node.started',1,'thank',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(23,3,1577836800342,'node.succeeded',1,'thank',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(24,3,1577836800342,'run.succeeded',1,NULL,NULL,NULL,NULL);
INSERT INTO "remit_events" VALUES(25,4,1577836800343,'run.started',1,NULL,NULL,'{"input":"0fedef6303aa64433946fdcc1ecf2d2c1c7b2e9ef5d6d95f246a83ee323a1c37"}',NULL);
INSERT INTO "remit_events" VALUES(26,4,1577836800343,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(27,4,1577836800344,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(28,4,1577836800344,'node.started',1,'pay',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(29,4,1577836800346,'effect.dispatched',1,'pay',NULL,'{"adapter":"card","effect":"tjlyswpajsvz2pfn"}',NULL);
INSERT INTO "remit_events" VALUES(30,5,1577836800351,'run.started',1,NULL,NULL,'{"input":"a2cc0c0fae7a4fd79e9bf24909a0adc552d27a8acd3ea9513bbb442be0f69b58"}',NULL);
INSERT INTO "remit_events" VALUES(31,5,1577836800351,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(32,5,1577836800352,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(33,5,1577836800352,'node.started',1,'pay',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(34,5,1577836800353,'effect.dispatched',1,'pay',NULL,'{"adapter":"card","effect":"f4u6ygngdoz6ybe4"}',NULL);
INSERT INTO "remit_events" VALUES(35,6,1577836800357,'run.started',1,NULL,NULL,'{"input":"79d116a0c160c52732ff18be65ce4681d3bdf027cafd522cd1e076e816304379"}',NULL);
INSERT INTO "remit_events" VALUES(36,6,1577836800357,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(37,6,1577836800359,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(38,6,1577836800359,'node.started',1,'pack',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(39,7,1577836800365,'run.started',1,NULL,NULL,'{"input":"b140b5471558f75042af64877517cfb1f565a4cd0c68e726534822e9033bd277"}',NULL);
INSERT INTO "remit_events" VALUES(40,7,1577836800365,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(41,7,1577836800366,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(42,7,1577836800366,'node.started',1,'pack',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(43,8,1577836800372,'run.started',1,NULL,NULL,'{"input":"084c7dc88c6a0117a49c29e004c7033a2e8566f1dc3933929a2a4f9bab98a0e2"}',NULL);
INSERT INTO "remit_events" VALUES(44,8,1577836800372,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(45,8,1577836800373,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(46,8,1577836800373,'node.started',1,'pack',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(47,9,1577836800378,'run.started',1,NULL,NULL,'{"input":"71584965a493f60e101775f20fe4380376c8e47ac71270e7cc66fa2e83528043"}',NULL);
INSERT INTO "remit_events" VALUES(48,9,1577836800378,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(49,9,1577836800380,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(50,9,1577836800380,'node.started',1,'assess',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(51,9,1577836800404,'agent.started',1,'assess',1,'{"brief":"71584965a493f60e101775f20fe4380376c8e47ac71270e7cc66fa2e83528043","by_name":false,"model":"remit:scripted"}',NULL);
INSERT INTO "remit_events" VALUES(52,9,1577836800408,'agent.replied',1,'assess',1,'{"input_tokens":10,"output_tokens":5,"reply":"722bda58c2fba115c392ed1ced0c66654e9f4c199eeae1f3eadd278254c33a1d","step":1}',NULL);
INSERT INTO "remit_events" VALUES(53,9,1577836800409,'agent.called',1,'assess',1,'{"call":0,"evidence":"f1cd77c38e50da1f3c8e068fe32441f400c311c613c8923c27cf08165e12858a","tool":"history"}',NULL);
INSERT INTO "remit_events" VALUES(54,10,1577836800417,'run.started',1,NULL,NULL,'{"input":"edf916f660660da65a1f21d7ab77d99621262f447acf39a4202ea81551863e66"}',NULL);
INSERT INTO "remit_events" VALUES(55,10,1577836800417,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(56,10,1577836800418,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(57,10,1577836800418,'node.started',1,'fetch',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(58,10,1577836800421,'node.errored',1,'fetch',1,'{"code":"E_TRANSIENT","message":"the supplier is busy","traceback":"Traceback (most recent call last):\n  File \"kept_ledger/shop.py\", line 91, in fetch\n    raise Transient(\"the supplier is busy\", retry_after=3600)\nremit.engine.errors.Transient: the supplier is busy\n"}',NULL);
INSERT INTO "remit_events" VALUES(59,10,1577836800421,'run.waiting',1,NULL,NULL,'{"code":"E_TRANSIENT","due_ms":1577840400421,"message":"the supplier is busy","reason":"retry"}',NULL);
INSERT INTO "remit_events" VALUES(60,11,1577836800426,'run.started',1,NULL,NULL,'{"input":"8bc31131a8a6f2b00f0c406e17cc4401b3e7320ffbb5b6b162cf46c9ae4347cd"}',NULL);
INSERT INTO "remit_events" VALUES(61,11,1577836800426,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(62,11,1577836800428,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(63,11,1577836800428,'node.started',1,'rest',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(64,11,1577836800429,'run.waiting',1,NULL,NULL,'{"due_ms":1580515200000,"reason":"timer"}',NULL);
INSERT INTO "remit_events" VALUES(65,12,1577836800437,'run.started',1,NULL,NULL,'{"input":"23ddb743a4bb554673fd2c56222e76f80eabb19eabec90f0bd979233843315dc"}',NULL);
INSERT INTO "remit_events" VALUES(66,12,1577836800437,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(67,12,1577836800438,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(68,12,1577836800438,'node.started',1,'parts',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(69,12,1577836800439,'run.waiting',1,NULL,NULL,'{"reason":"children"}',NULL);
INSERT INTO "remit_events" VALUES(70,13,1577836800439,'run.started',1,NULL,NULL,'{"input":"86dac4bbad5ffcf1d3ff73450b30757f717678ff1baeb9c563b6bcab94280756"}',NULL);
INSERT INTO "remit_events" VALUES(71,14,1577836800439,'run.started',1,NULL,NULL,'{"input":"406ccc603d3a32345ddb27f4352c1cb2d0b193e8580617354041ff1ee355649e"}',NULL);
INSERT INTO "remit_events" VALUES(72,13,1577836800439,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(73,14,1577836800439,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(74,13,1577836800444,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(75,13,1577836800444,'node.started',1,'rest',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(76,14,1577836800444,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(77,14,1577836800444,'node.started',1,'rest',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(78,13,1577836800446,'run.waiting',1,NULL,NULL,'{"due_ms":1580515200000,"reason":"timer"}',NULL);
INSERT INTO "remit_events" VALUES(79,14,1577836800446,'run.waiting',1,NULL,NULL,'{"due_ms":1580515200000,"reason":"timer"}',NULL);
INSERT INTO "remit_events" VALUES(80,15,1577836800448,'run.started',1,NULL,NULL,'{"input":"92a3f522c89ee24b0e2812a44bc2279a525bbf70c6dd745cd014d74c97e840c2"}',NULL);
INSERT INTO "remit_events" VALUES(81,15,1577836800448,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(82,15,1577836800449,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(83,15,1577836800449,'node.started',1,'pay',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(84,15,1577836800451,'effect.dispatched',1,'pay',NULL,'{"adapter":"vault","effect":"c4bpuszrou2v6oph"}',NULL);
INSERT INTO "remit_events" VALUES(85,15,1577836800454,'effect.unknown',1,'pay',NULL,'{"code":"E_OUTCOME_UNKNOWN","effect":"c4bpuszrou2v6oph","message":"`execute` raised ConnectionResetError"}',NULL);
INSERT INTO "remit_events" VALUES(86,15,1577836800454,'run.waiting',1,NULL,NULL,'{"code":"E_OUTCOME_UNKNOWN","due_ms":1577836800454,"message":"The outcome of effect c4bpuszrou2v6oph (`vault`) is unknown: `execute` raised ConnectionResetError.","reason":"outcome"}',NULL);
INSERT INTO "remit_events" VALUES(87,16,1577836800463,'run.started',1,NULL,NULL,'{"input":"c1ea5ae2bd12c8a5ed8f2cbb79c680a3771cf2b71ac5d138eb21f8d9f116138e"}',NULL);
INSERT INTO "remit_events" VALUES(88,16,1577836800463,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(89,15,1577836800465,'run.waiting',1,NULL,NULL,'{"code":"E_OUTCOME_UNKNOWN","due_ms":1577836800965,"message":"The outcome of effect c4bpuszrou2v6oph (`vault`) is unknown: the adapter has no `reconcile`.","reason":"outcome"}',NULL);
INSERT INTO "remit_events" VALUES(90,16,1577836800465,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(91,16,1577836800465,'node.started',1,'pay',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(92,16,1577836800469,'run.waiting',1,NULL,NULL,'{"code":"E_RESOURCE_HELD","due_ms":1577836802469,"message":"Effect c4bpuszrou2v6oph holds the resource ''vault''.","reason":"resource"}',NULL);
INSERT INTO "remit_events" VALUES(93,17,1577836800474,'run.started',1,NULL,NULL,'{"input":"2d056c0111ed28e7dbee2e3a669613720fb9b89b1ecb2471ec297c616d0b6545"}',NULL);
INSERT INTO "remit_events" VALUES(94,17,1577836800474,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(95,17,1577836800476,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(96,17,1577836800476,'run.waiting',1,NULL,NULL,'{"reason":"limit"}',NULL);
INSERT INTO "remit_events" VALUES(97,18,1577836800483,'run.started',1,NULL,NULL,'{"input":"66e1120ceeb7dc7ab97c25c8680bd3f3482ee8628959acbb6cf65e6917d6756a"}',NULL);
INSERT INTO "remit_events" VALUES(98,18,1577836800483,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(99,18,1577836800485,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(100,18,1577836800485,'node.started',1,'released',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(101,18,1577836800486,'run.waiting',1,NULL,NULL,'{"reason":"signal"}',NULL);
INSERT INTO "remit_events" VALUES(102,19,1577836800492,'run.started',1,NULL,NULL,'{"input":"48aed2374cea5f3bbbee1c8742439be758dcc1e999e0e3f0e03c1ee80e3565a0"}',NULL);
INSERT INTO "remit_events" VALUES(103,19,1577836800492,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(104,19,1577836800493,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(105,19,1577836800493,'node.started',1,'assess',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(106,19,1577836800496,'agent.started',1,'assess',1,'{"brief":"48aed2374cea5f3bbbee1c8742439be758dcc1e999e0e3f0e03c1ee80e3565a0","by_name":false,"model":"remit:scripted"}',NULL);
INSERT INTO "remit_events" VALUES(107,19,1577836800499,'agent.replied',1,'assess',1,'{"input_tokens":10,"output_tokens":5,"reply":"bd9b2b32e3111a2ae8b2a7c351982c7b8b303f5676ed75a06650285df6f974ef","step":1}',NULL);
INSERT INTO "remit_events" VALUES(108,19,1577836800500,'agent.called',1,'assess',1,'{"call":0,"evidence":"b1c99c312ebec0f031ca120d24ee4b7f16e278d985aa004a629bd4b6ebe4f9a8","tool":"history"}',NULL);
INSERT INTO "remit_events" VALUES(109,19,1577836800502,'agent.replied',1,'assess',1,'{"input_tokens":10,"output_tokens":5,"reply":"204c550e503e6e3d8ca9cca2f03ad9df6ef60bcd1da4ddcadad7350795731e8e","step":2}',NULL);
INSERT INTO "remit_events" VALUES(110,19,1577836800503,'agent.asked',1,'assess',1,'{"call":0,"question":"Was it insured?"}',NULL);
INSERT INTO "remit_events" VALUES(111,19,1577836800503,'run.waiting',1,NULL,NULL,'{"code":"E_ANSWER_NEEDED","message":"Was it insured?","reason":"input"}',NULL);
INSERT INTO "remit_events" VALUES(112,20,1577836800508,'run.started',1,NULL,NULL,'{"input":"54de280ca0b7d23f2967f7761bd8e1cf87ee68f4fc0ab1db5b80130e2e90c64b"}',NULL);
INSERT INTO "remit_events" VALUES(113,20,1577836800508,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(114,20,1577836800510,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(115,20,1577836800510,'node.started',1,'pay',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(116,20,1577836800511,'effect.asking',1,'pay',NULL,'{"effect":"w4hqzoi5qtqcme4d","reason":"it is a large sum"}',NULL);
INSERT INTO "remit_events" VALUES(117,20,1577836800511,'run.waiting',1,NULL,NULL,'{"code":"E_APPROVAL_NEEDED","message":"Effect w4hqzoi5qtqcme4d (`card`) needs approval: it is a large sum","reason":"approval"}',NULL);
INSERT INTO "remit_events" VALUES(118,21,1577836800518,'run.started',1,NULL,NULL,'{"input":"93c690a9a04a5711face8b417afc30bbf1e45891abb84979d640423946c454d7"}',NULL);
INSERT INTO "remit_events" VALUES(119,21,1577836800518,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(120,21,1577836800520,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(121,21,1577836800520,'node.started',1,'pack',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(122,21,1577836800821,'run.waiting',1,NULL,NULL,'{"code":"E_UNDRAINED","message":"Node `pack` was told to stop (timeout), and its asyncio task in process 24805 on till has not ended.","reason":"drain"}',NULL);
INSERT INTO "remit_events" VALUES(123,22,1577836800826,'run.started',1,NULL,NULL,'{"input":"bfc770512cc135558a1a656c236024fb9e7e51d7e53055c2cb406be67951ace3"}',NULL);
INSERT INTO "remit_events" VALUES(124,22,1577836800826,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(125,22,1577836800828,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(126,22,1577836800828,'node.started',1,'pay',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(127,22,1577836800829,'run.waiting',1,NULL,NULL,'{"code":"E_FENCED","message":"Effect wkkkfbn2segfe3hx is held by the fence over ''post'' that clerk raised: the post is on strike","reason":"fence"}',NULL);
INSERT INTO "remit_events" VALUES(128,23,1577836800835,'run.started',1,NULL,NULL,'{"input":"f6a7353e2ee11da2421e532f9f8b1d35511d74467d88c7c3028808ea976d1b3c"}',NULL);
INSERT INTO "remit_events" VALUES(129,23,1577836800835,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(130,23,1577836800837,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(131,23,1577836800837,'node.started',1,'pack',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(132,23,1577836800838,'node.errored',1,'pack',1,'{"code":"E_EXCEPTION","message":"RuntimeError: the tape has run out","traceback":"Traceback (most recent call last):\n  File \"kept_ledger/shop.py\", line 85, in pack\n    await ctx.deps.work(f\"pack {requirement}\", ctx)\n  File \"kept_ledger/make.py\", line 39, in work\n    raise RuntimeError(\"the tape has run out\")\nRuntimeError: the tape has run out\n"}',NULL);
INSERT INTO "remit_events" VALUES(133,23,1577836800838,'run.waiting',1,NULL,NULL,'{"code":"E_EXCEPTION","message":"RuntimeError: the tape has run out","reason":"recovery"}',NULL);
INSERT INTO "remit_events" VALUES(134,24,1577836800845,'run.started',1,NULL,NULL,'{"input":"6928fdbe200b3de54e47692184a9081b0808ac629f32e121665690dd0e0a0a53"}',NULL);
INSERT INTO "remit_events" VALUES(135,24,1577836800845,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(136,24,1577836800847,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(137,24,1577836800847,'node.started',1,'assess',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(138,24,1577836800849,'agent.started',1,'assess',1,'{"brief":"6928fdbe200b3de54e47692184a9081b0808ac629f32e121665690dd0e0a0a53","by_name":false,"model":"remit:scripted"}',NULL);
INSERT INTO "remit_events" VALUES(139,24,1577836800850,'agent.replied',1,'assess',1,'{"input_tokens":10,"output_tokens":5,"reply":"0ef85cbe59c7b2bcbf23a26b59e57afc101b9c84413d953455f712bc023c9b01","step":1}',NULL);
INSERT INTO "remit_events" VALUES(140,24,1577836800851,'agent.called',1,'assess',1,'{"call":0,"evidence":"fe93b6a1841f41dc78e89d91d37b2e248084dce3602b30b1d91f5ebee38930b8","tool":"history"}',NULL);
INSERT INTO "remit_events" VALUES(141,24,1577836800852,'agent.replied',1,'assess',1,'{"input_tokens":10,"output_tokens":5,"reply":"a73faf44a6927fb2e42add6b52aeb9e2b19434a62a74d35f3e01136fa6ef7d9a","step":2}',NULL);
INSERT INTO "remit_events" VALUES(142,24,1577836800853,'agent.called',1,'assess',1,'{"call":0,"evidence":"299784564589cdee4c8d6f32d9051551af5cd9b65d86ed424d56ce5ec24c8e51","tool":"history"}',NULL);
INSERT INTO "remit_events" VALUES(143,24,1577836800854,'agent.replied',1,'assess',1,'{"input_tokens":10,"output_tokens":5,"reply":"9098550cdd876a720f2f533600c2d3b409700d479850467c7d586d00af3bba7c","step":3}',NULL);
INSERT INTO "remit_events" VALUES(144,24,1577836800855,'agent.called',1,'assess',1,'{"call":0,"evidence":"a9019658068331e562cba73b967a7d682740a785246e04e9c1cf9e471e64372c","tool":"history"}',NULL);
INSERT INTO "remit_events" VALUES(145,24,1577836800856,'budget.spent',1,'assess',1,'{"account":[24,"assess"],"budget":{"seconds":120.0,"steps":3},"lacks":{"steps":3}}',NULL);
INSERT INTO "remit_events" VALUES(146,24,1577836800856,'run.waiting',1,NULL,NULL,'{"code":"E_BUDGET","message":"The agent has used up its 3 steps.","reason":"budget"}',NULL);
INSERT INTO "remit_events" VALUES(147,25,1577836800861,'run.started',1,NULL,NULL,'{"input":"d2f88d9c865e0709761ef96771df45593cc185ac902cfe3ecbb9578129edcf1c"}',NULL);
INSERT INTO "remit_events" VALUES(148,25,1577836800861,'node.started',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(149,25,1577836800863,'node.succeeded',1,'weigh',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(150,25,1577836800863,'node.started',1,'released',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(151,25,1577836800865,'run.waiting',1,NULL,NULL,'{"reason":"signal"}',NULL);
INSERT INTO "remit_events" VALUES(152,25,1577836800869,'run.paused',1,NULL,NULL,'{"by":"clerk"}',NULL);
INSERT INTO "remit_events" VALUES(153,25,1577836800872,'signal.received',1,'released',NULL,'{"by":"clerk","payload":"bc238743df4ce83909935b2857ff5154ff3b8a4ca17e60f51edb86d8d9b9eda3"}',NULL);
INSERT INTO "remit_events" VALUES(154,NULL,1577836800914,'task.opened',1,NULL,NULL,'{"by":"clerk","requirement":"ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3","revision":1}',1);
INSERT INTO "remit_events" VALUES(155,NULL,1577836800914,'decision.admitted',1,NULL,NULL,'{"by":"rules","decision":"advance","revision":2}',1);
INSERT INTO "remit_events" VALUES(156,NULL,1577836800930,'stage.bound',1,NULL,NULL,'{"digest":"5c99a0d1dcc70b05f92b753153094b3c78753235ba4d4c7269d8ada5c9e43ede","input":"ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3","revision":3,"stage":"quoted"}',1);
INSERT INTO "remit_events" VALUES(157,26,1577836800930,'run.started',1,NULL,NULL,'{"input":"ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3"}',NULL);
INSERT INTO "remit_events" VALUES(158,NULL,1577836800930,'stage.started',1,NULL,NULL,'{"revision":4,"run_id":"nbba5huag2s56zi2","stage":"quoted"}',1);
INSERT INTO "remit_events" VALUES(159,26,1577836800930,'node.started',1,'note',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(160,26,1577836800933,'node.succeeded',1,'note',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(161,26,1577836800933,'run.succeeded',1,NULL,NULL,NULL,NULL);
INSERT INTO "remit_events" VALUES(162,NULL,1577836800933,'stage.stopped',1,NULL,NULL,'{"revision":5,"stage":"quoted","status":"succeeded"}',1);
INSERT INTO "remit_events" VALUES(163,NULL,1577836800934,'stage.accepted',1,NULL,NULL,'{"generation":1,"revision":6,"stage":"quoted"}',1);
INSERT INTO "remit_events" VALUES(164,NULL,1577836800934,'decision.admitted',1,NULL,NULL,'{"by":"rules","decision":"advance","revision":7}',1);
INSERT INTO "remit_events" VALUES(165,NULL,1577836800942,'stage.bound',1,NULL,NULL,'{"digest":"06269483f1b948f064b06d88f872d883ecebffbcc9f2399b561b0221402244eb","input":"ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3","revision":8,"stage":"sold"}',1);
INSERT INTO "remit_events" VALUES(166,NULL,1577836800946,'task.opened',1,NULL,NULL,'{"by":"clerk","requirement":"b2437a6aa53010b70011f253d0ef2e75d5a15350811531d9b82c27e77a706081","revision":1}',4);
INSERT INTO "remit_events" VALUES(167,NULL,1577836800946,'decision.admitted',1,NULL,NULL,'{"by":"rules","decision":"advance","revision":2}',4);
INSERT INTO "remit_events" VALUES(168,NULL,1577836800948,'stage.bound',1,NULL,NULL,'{"digest":"5c99a0d1dcc70b05f92b753153094b3c78753235ba4d4c7269d8ada5c9e43ede","input":"b2437a6aa53010b70011f253d0ef2e75d5a15350811531d9b82c27e77a706081","revision":3,"stage":"quoted"}',4);
INSERT INTO "remit_events" VALUES(169,27,1577836800948,'run.started',1,NULL,NULL,'{"input":"b2437a6aa53010b70011f253d0ef2e75d5a15350811531d9b82c27e77a706081"}',NULL);
INSERT INTO "remit_events" VALUES(170,NULL,1577836800948,'stage.started',1,NULL,NULL,'{"revision":4,"run_id":"ajwrnb3sixptpiu2","stage":"quoted"}',4);
INSERT INTO "remit_events" VALUES(171,27,1577836800948,'node.started',1,'note',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(172,27,1577836800950,'node.succeeded',1,'note',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(173,27,1577836800950,'run.succeeded',1,NULL,NULL,NULL,NULL);
INSERT INTO "remit_events" VALUES(174,NULL,1577836800950,'stage.stopped',1,NULL,NULL,'{"revision":5,"stage":"quoted","status":"succeeded"}',4);
INSERT INTO "remit_events" VALUES(175,NULL,1577836800951,'stage.accepted',1,NULL,NULL,'{"generation":1,"revision":6,"stage":"quoted"}',4);
INSERT INTO "remit_events" VALUES(176,NULL,1577836800951,'decision.admitted',1,NULL,NULL,'{"by":"rules","decision":"advance","revision":7}',4);
INSERT INTO "remit_events" VALUES(177,NULL,1577836800958,'task.waiting',1,NULL,NULL,'{"code":"E_QUESTION","message":"Where does it go?","reason":"input","revision":8}',4);
INSERT INTO "remit_events" VALUES(178,NULL,1577836800961,'task.opened',1,NULL,NULL,'{"by":"clerk","requirement":"15b490ee176bfe3f1065942fd75feec8e02c2d9beeaca063b55a973f0da8c0e4","revision":1}',8);
INSERT INTO "remit_events" VALUES(179,NULL,1577836800966,'decision.admitted',1,NULL,NULL,'{"by":"clerk","decision":"advance","revision":2}',8);
INSERT INTO "remit_events" VALUES(180,NULL,1577836800972,'stage.bound',1,NULL,NULL,'{"digest":"64e21d37d5f92d3182e63f57ff0b87653144f4d12bd19e577dd492fa5435c881","input":"15b490ee176bfe3f1065942fd75feec8e02c2d9beeaca063b55a973f0da8c0e4","revision":3,"stage":"wrapped"}',8);
INSERT INTO "remit_events" VALUES(181,28,1577836800972,'run.started',1,NULL,NULL,'{"input":"15b490ee176bfe3f1065942fd75feec8e02c2d9beeaca063b55a973f0da8c0e4"}',NULL);
INSERT INTO "remit_events" VALUES(182,NULL,1577836800972,'stage.started',1,NULL,NULL,'{"revision":4,"run_id":"lanrr3uaj476szo2","stage":"wrapped"}',8);
INSERT INTO "remit_events" VALUES(183,28,1577836800972,'node.started',1,'note',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(184,28,1577836800974,'node.succeeded',1,'note',1,NULL,NULL);
INSERT INTO "remit_events" VALUES(185,28,1577836800974,'run.succeeded',1,NULL,NULL,NULL,NULL);
INSERT INTO "remit_events" VALUES(186,NULL,1577836800974,'stage.stopped',1,NULL,NULL,'{"revision":5,"stage":"wrapped","status":"succeeded"}',8);
INSERT INTO "remit_events" VALUES(187,NULL,1577836800975,'stage.rejected',1,NULL,NULL,'{"generation":1,"message":"it is not wrapped","revision":6,"stage":"wrapped"}',8);
INSERT INTO "remit_events" VALUES(188,NULL,1577836800975,'stage.inspected',1,NULL,NULL,'{"repair":"wrap it","revision":7,"stage":"wrapped"}',8);
INSERT INTO "remit_events" VALUES(189,29,1577836801029,'run.started',1,NULL,NULL,'{"input":"2c0a83f10ab5ec53eb77b5aafdcaf5b8d4abe3e3b8cccdf9edf563d315dd4738"}',NULL);
CREATE TABLE remit_facts (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	task BIGINT NOT NULL, 
	scope TEXT NOT NULL, 
	author TEXT NOT NULL, 
	at_ms BIGINT NOT NULL, 
	kind TEXT NOT NULL, 
	confidence TEXT NOT NULL, 
	resolves BIGINT, 
	resolved_by BIGINT, 
	late BOOLEAN NOT NULL, 
	moved BIGINT, 
	evidence_line INTEGER, 
	evidence_path TEXT, 
	statement BLOB NOT NULL, 
	CONSTRAINT kind_known CHECK (kind IN ('fact', 'artifact', 'decision', 'blocker')), 
	CONSTRAINT confidence_known CHECK (confidence IN ('CONFIRMED', 'PLAUSIBLE', 'REFUTED')), 
	CONSTRAINT confirmed_by_evidence CHECK (confidence <> 'CONFIRMED' OR evidence_path IS NOT NULL), 
	CONSTRAINT decisions_resolve CHECK (resolves IS NULL OR (kind = 'decision' AND confidence <> 'REFUTED')), 
	CONSTRAINT blockers_are_resolved CHECK (resolved_by IS NULL OR kind = 'blocker'), 
	CONSTRAINT late_only_if_unresolved CHECK (NOT late OR (kind = 'blocker' AND resolved_by IS NULL))
);
INSERT INTO "remit_facts" VALUES(1,2,'owned','dispatcher',1577836800934,'artifact','CONFIRMED',NULL,NULL,0,NULL,NULL,'artifact:ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3',X'4F7574707574206F66206E6F646520606E6F74656020696E2072756E206E6262613568756167327335367A69322C2067656E65726174696F6E2031');
INSERT INTO "remit_facts" VALUES(2,2,'owned','dispatcher',1577836800934,'decision','PLAUSIBLE',NULL,NULL,0,NULL,NULL,NULL,X'41636365707465642C2072656C79696E67206F6E2023312E');
INSERT INTO "remit_facts" VALUES(3,5,'owned','dispatcher',1577836800951,'artifact','CONFIRMED',NULL,NULL,0,NULL,NULL,'artifact:b2437a6aa53010b70011f253d0ef2e75d5a15350811531d9b82c27e77a706081',X'4F7574707574206F66206E6F646520606E6F74656020696E2072756E20616A77726E62337369787074706975322C2067656E65726174696F6E2031');
INSERT INTO "remit_facts" VALUES(4,5,'owned','dispatcher',1577836800951,'decision','PLAUSIBLE',NULL,NULL,0,NULL,NULL,NULL,X'41636365707465642C2072656C79696E67206F6E2023332E');
INSERT INTO "remit_facts" VALUES(5,9,'owned','dispatcher',1577836800975,'artifact','REFUTED',NULL,NULL,0,NULL,NULL,'artifact:15b490ee176bfe3f1065942fd75feec8e02c2d9beeaca063b55a973f0da8c0e4',X'4F7574707574206F66206E6F646520606E6F74656020696E2072756E206C616E72723375616A343736737A6F322C2067656E65726174696F6E2031');
INSERT INTO "remit_facts" VALUES(6,9,'owned','dispatcher',1577836800975,'decision','PLAUSIBLE',NULL,NULL,0,NULL,NULL,NULL,X'52656A65637465643A206974206973206E6F742077726170706564');
CREATE TABLE remit_fences (
	number INTEGER NOT NULL, 
	adapters TEXT NOT NULL, 
	reason TEXT NOT NULL, 
	raised_by TEXT NOT NULL, 
	raised_ms BIGINT NOT NULL, 
	lifted_by TEXT, 
	lifted_ms BIGINT, 
	PRIMARY KEY (number)
);
INSERT INTO "remit_fences" VALUES(1,'post','the post is on strike','clerk',1577836800414,NULL,NULL);
CREATE TABLE remit_format (
	version INTEGER NOT NULL, 
	identity TEXT NOT NULL
);
INSERT INTO "remit_format" VALUES(1,'9d4a2ee6deed7af8814f5fd697b4cdf3');
CREATE TABLE remit_handoffs (
	id INTEGER NOT NULL, 
	task BIGINT NOT NULL, 
	scope TEXT NOT NULL, 
	author TEXT NOT NULL, 
	at_ms BIGINT NOT NULL, 
	claimant TEXT, 
	recipient TEXT NOT NULL, 
	note BLOB NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE remit_items (
	run BIGINT NOT NULL, 
	position INTEGER NOT NULL, 
	input TEXT NOT NULL, 
	child BIGINT, 
	PRIMARY KEY (run, position)
)
 WITHOUT ROWID

;
INSERT INTO "remit_items" VALUES(12,0,'86dac4bbad5ffcf1d3ff73450b30757f717678ff1baeb9c563b6bcab94280756',13);
INSERT INTO "remit_items" VALUES(12,1,'406ccc603d3a32345ddb27f4352c1cb2d0b193e8580617354041ff1ee355649e',14);
INSERT INTO "remit_items" VALUES(12,2,'840f2d16bf0670869644c40639dac486705eb064c9bb4f4df2f9649bf1133ad5',NULL);
CREATE TABLE remit_letters (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	run BIGINT NOT NULL, 
	member TEXT NOT NULL, 
	origin TEXT NOT NULL, 
	sender TEXT NOT NULL, 
	subject TEXT, 
	ref TEXT NOT NULL, 
	at_ms BIGINT NOT NULL, 
	sitting INTEGER, 
	CONSTRAINT origin_known CHECK (origin IN ('member', 'node', 'person'))
);
CREATE TABLE remit_maintenance (
	id INTEGER NOT NULL, 
	state TEXT NOT NULL, 
	actor TEXT NOT NULL, 
	since_ms BIGINT NOT NULL, 
	sealed TEXT NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE remit_members (
	run BIGINT NOT NULL, 
	name TEXT NOT NULL, 
	root BIGINT NOT NULL, 
	scope TEXT NOT NULL, 
	role TEXT, 
	model TEXT, 
	by_name BOOLEAN NOT NULL, 
	writes_to TEXT NOT NULL, 
	lead TEXT, 
	stopped BOOLEAN NOT NULL, 
	depth INTEGER NOT NULL, 
	sittings INTEGER NOT NULL, 
	since INTEGER NOT NULL, 
	steps BIGINT DEFAULT 0 NOT NULL, 
	calls BIGINT DEFAULT 0 NOT NULL, 
	corrections BIGINT DEFAULT 0 NOT NULL, 
	input_tokens BIGINT DEFAULT 0 NOT NULL, 
	output_tokens BIGINT DEFAULT 0 NOT NULL, 
	working_ms BIGINT DEFAULT 0 NOT NULL, 
	PRIMARY KEY (run, name), 
	CONSTRAINT read_at_most_once CHECK (depth >= 0), 
	CONSTRAINT model_iff_seated CHECK ((sittings = 0) = (model IS NULL))
)
 WITHOUT ROWID

;
CREATE TABLE remit_owned (
	number BIGINT NOT NULL, 
	"key" TEXT, 
	scope TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	closed BOOLEAN NOT NULL, 
	at_rest BOOLEAN NOT NULL, 
	reason TEXT, 
	behind BIGINT, 
	contract_call TEXT, 
	workflow TEXT, 
	digest TEXT, 
	record TEXT NOT NULL, 
	PRIMARY KEY (number), 
	CONSTRAINT call_needs_a_workflow CHECK (contract_call IS NULL OR workflow IS NOT NULL)
);
INSERT INTO "remit_owned" VALUES(1,'confirmation','owned',8,0,1,'confirmation',NULL,NULL,'sold','06269483f1b948f064b06d88f872d883ecebffbcc9f2399b561b0221402244eb','{"title":"Sell confirmation","requirement":"ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3","opened_with":["ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3","ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3"],"items":["sold"],"owner":"rules","permitted":["quoted","sold"],"opened_for":["sold"],"typed_by":"quoted","terms":{"quoted":{"proves":[],"confirm":false},"sold":{"proves":["sold"],"confirm":true}},"stages":[{"id":2,"name":"quoted","workflow":"quoted","proves":[],"confirm":false,"digest":"5c99a0d1dcc70b05f92b753153094b3c78753235ba4d4c7269d8ada5c9e43ede","input":"ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3","confirmed_by":null,"bound_at":3,"run":26,"run_id":"nbba5huag2s56zi2","stop":"1 succeeded None 0 1577836800933","judged":true,"failure":null,"offer":null,"offers_retry":false,"question":null,"blockers":[],"repairs":0,"repairs_max":0,"retries":0,"proofs":[{"fact":1,"node":"note","ref":"ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3"}],"result":"ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3"},{"id":3,"name":"sold","workflow":"sold","proves":["sold"],"confirm":true,"digest":"06269483f1b948f064b06d88f872d883ecebffbcc9f2399b561b0221402244eb","input":"ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3","confirmed_by":null,"bound_at":8,"run":null,"run_id":null,"stop":null,"judged":false,"failure":null,"offer":null,"offers_retry":false,"question":null,"blockers":[],"repairs":0,"repairs_max":0,"retries":0,"proofs":[],"result":null}],"opened_ms":1577836800914,"seed":"6plqsml3sbt76pq3","starts":{"quoted":1},"notify":null,"rests_for":"0e1e4c51f295d5b9","rests":1,"amended_at":0,"paused":false,"halt":null,"question":null,"answers":[],"admitted":null,"note":"","retiring":[],"review":null,"review_revision":0,"refusal":null,"refusals":0,"decisions":0}');
INSERT INTO "remit_owned" VALUES(4,'answer','owned',8,0,1,'input',NULL,NULL,'addressed',NULL,'{"title":"Sell answer","requirement":"b2437a6aa53010b70011f253d0ef2e75d5a15350811531d9b82c27e77a706081","opened_with":["b2437a6aa53010b70011f253d0ef2e75d5a15350811531d9b82c27e77a706081","b2437a6aa53010b70011f253d0ef2e75d5a15350811531d9b82c27e77a706081"],"items":["sold"],"owner":"rules","permitted":["quoted","addressed","sold"],"opened_for":["sold"],"typed_by":"quoted","terms":{"addressed":{"proves":[],"confirm":false},"quoted":{"proves":[],"confirm":false},"sold":{"proves":["sold"],"confirm":false}},"stages":[{"id":5,"name":"quoted","workflow":"quoted","proves":[],"confirm":false,"digest":"5c99a0d1dcc70b05f92b753153094b3c78753235ba4d4c7269d8ada5c9e43ede","input":"b2437a6aa53010b70011f253d0ef2e75d5a15350811531d9b82c27e77a706081","confirmed_by":null,"bound_at":3,"run":27,"run_id":"ajwrnb3sixptpiu2","stop":"1 succeeded None 0 1577836800950","judged":true,"failure":null,"offer":null,"offers_retry":false,"question":null,"blockers":[],"repairs":0,"repairs_max":0,"retries":0,"proofs":[{"fact":3,"node":"note","ref":"b2437a6aa53010b70011f253d0ef2e75d5a15350811531d9b82c27e77a706081"}],"result":"b2437a6aa53010b70011f253d0ef2e75d5a15350811531d9b82c27e77a706081"},{"id":6,"name":"addressed","workflow":"addressed","proves":[],"confirm":false,"digest":null,"input":null,"confirmed_by":null,"bound_at":0,"run":null,"run_id":null,"stop":null,"judged":false,"failure":null,"offer":null,"offers_retry":false,"question":null,"blockers":[],"repairs":0,"repairs_max":0,"retries":0,"proofs":[],"result":null},{"id":7,"name":"sold","workflow":"sold","proves":["sold"],"confirm":false,"digest":null,"input":null,"confirmed_by":null,"bound_at":0,"run":null,"run_id":null,"stop":null,"judged":false,"failure":null,"offer":null,"offers_retry":false,"question":null,"blockers":[],"repairs":0,"repairs_max":0,"retries":0,"proofs":[],"result":null}],"opened_ms":1577836800946,"seed":"k2i63ttjnskp5gm5","starts":{"quoted":1},"notify":null,"rests_for":"57e979336c04a9ab","rests":1,"amended_at":0,"paused":false,"halt":{"reason":"input","problem":{"code":"E_QUESTION","message":"Where does it go?","node":null,"traceback":null,"evidence":[],"next":"task answer 4 ANSWER --revision 8","afresh":false},"by_person":false},"question":{"text":"Where does it go?","missing":[],"revision":8},"answers":[],"admitted":null,"note":"","retiring":[],"review":null,"review_revision":0,"refusal":null,"refusals":0,"decisions":0}');
INSERT INTO "remit_owned" VALUES(8,'repair','owned',7,0,1,'decision',NULL,NULL,'wrapped','64e21d37d5f92d3182e63f57ff0b87653144f4d12bd19e577dd492fa5435c881','{"title":"Sell repair","requirement":"15b490ee176bfe3f1065942fd75feec8e02c2d9beeaca063b55a973f0da8c0e4","opened_with":["15b490ee176bfe3f1065942fd75feec8e02c2d9beeaca063b55a973f0da8c0e4","15b490ee176bfe3f1065942fd75feec8e02c2d9beeaca063b55a973f0da8c0e4"],"items":["sold"],"owner":"manual","permitted":["wrapped","sold"],"opened_for":["sold"],"typed_by":"wrapped","terms":{"sold":{"proves":["sold"],"confirm":false},"wrapped":{"proves":[],"confirm":false}},"stages":[{"id":9,"name":"wrapped","workflow":"wrapped","proves":[],"confirm":false,"digest":"64e21d37d5f92d3182e63f57ff0b87653144f4d12bd19e577dd492fa5435c881","input":"15b490ee176bfe3f1065942fd75feec8e02c2d9beeaca063b55a973f0da8c0e4","confirmed_by":null,"bound_at":3,"run":28,"run_id":"lanrr3uaj476szo2","stop":"1 succeeded None 0 1577836800974","judged":true,"failure":{"code":"E_UNMET","message":"it is not wrapped","node":null,"traceback":null,"evidence":[],"next":null,"afresh":false},"offer":"wrap it","offers_retry":false,"question":null,"blockers":[],"repairs":0,"repairs_max":3,"retries":0,"proofs":[],"result":null},{"id":10,"name":"sold","workflow":"sold","proves":["sold"],"confirm":false,"digest":null,"input":null,"confirmed_by":null,"bound_at":0,"run":null,"run_id":null,"stop":null,"judged":false,"failure":null,"offer":null,"offers_retry":false,"question":null,"blockers":[],"repairs":0,"repairs_max":0,"retries":0,"proofs":[],"result":null}],"opened_ms":1577836800961,"seed":"oommfju5jafuatkt","starts":{"wrapped":1},"notify":null,"rests_for":"5c4e9f87ae13a933","rests":2,"amended_at":0,"paused":false,"halt":null,"question":null,"answers":[],"admitted":null,"note":"","retiring":[],"review":null,"review_revision":0,"refusal":null,"refusals":0,"decisions":0}');
CREATE TABLE remit_rates (
	name TEXT NOT NULL, 
	next_us BIGINT NOT NULL, 
	PRIMARY KEY (name)
);
INSERT INTO "remit_rates" VALUES('bench',0);
CREATE TABLE remit_receipts (
	id INTEGER NOT NULL, 
	task BIGINT NOT NULL, 
	scope TEXT NOT NULL, 
	author TEXT NOT NULL, 
	generation INTEGER NOT NULL, 
	started_ms BIGINT NOT NULL, 
	ended_ms BIGINT, 
	outcome TEXT NOT NULL, 
	exit_code INTEGER, 
	stdout TEXT, 
	stderr TEXT, 
	process TEXT, 
	verification TEXT NOT NULL, 
	files TEXT NOT NULL, 
	PRIMARY KEY (id), 
	CONSTRAINT outcome_known CHECK (outcome IN ('pending', 'passed', 'failed', 'killed', 'timeout', 'aborted', 'incomplete', 'changed', 'unstarted')), 
	CONSTRAINT ended_unless_pending CHECK ((outcome = 'pending') = (ended_ms IS NULL)), 
	CONSTRAINT passed_is_whole CHECK (outcome <> 'passed' OR (coalesce(exit_code, 1) = 0 AND stdout IS NOT NULL AND stderr IS NOT NULL))
);
CREATE TABLE remit_resources (
	effect TEXT NOT NULL, 
	name TEXT NOT NULL, 
	run BIGINT NOT NULL, 
	held BOOLEAN NOT NULL, 
	PRIMARY KEY (effect, name)
);
INSERT INTO "remit_resources" VALUES('c4bpuszrou2v6oph','vault',15,1);
INSERT INTO "remit_resources" VALUES('7y7rrqmdexyoxaog','vault',16,0);
CREATE TABLE remit_restores (
	fence BIGINT NOT NULL, 
	last_run BIGINT NOT NULL, 
	last_task BIGINT NOT NULL, 
	caution_ms BIGINT NOT NULL, 
	ended_by TEXT, 
	ended_ms BIGINT, 
	PRIMARY KEY (fence)
);
CREATE TABLE remit_runs (
	number INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	id TEXT NOT NULL, 
	workflow TEXT NOT NULL, 
	digest TEXT NOT NULL, 
	"key" TEXT, 
	priority INTEGER NOT NULL, 
	first_input TEXT NOT NULL, 
	created_ms BIGINT NOT NULL, 
	input TEXT NOT NULL, 
	given TEXT, 
	task BIGINT, 
	superseded BOOLEAN NOT NULL, 
	parent BIGINT, 
	parent_node TEXT, 
	root BIGINT, 
	family BIGINT, 
	expendable BOOLEAN NOT NULL, 
	cleaning BOOLEAN NOT NULL, 
	lane TEXT, 
	barred BOOLEAN NOT NULL, 
	machine TEXT, 
	trace TEXT, 
	generation INTEGER NOT NULL, 
	revision BIGINT NOT NULL, 
	status TEXT NOT NULL, 
	reason TEXT, 
	due_ms BIGINT, 
	problem TEXT, 
	for_person BOOLEAN NOT NULL, 
	worker TEXT, 
	node TEXT, 
	attempts INTEGER NOT NULL, 
	retries INTEGER NOT NULL, 
	interruptions INTEGER NOT NULL, 
	node_started_ms BIGINT, 
	attempt_started_ms BIGINT, 
	worked_ms BIGINT NOT NULL, 
	progress TEXT, 
	processes TEXT, 
	effect TEXT, 
	unsettled BOOLEAN NOT NULL, 
	fanout TEXT, 
	limit_name TEXT, 
	cancel TEXT, 
	paused BOOLEAN NOT NULL, 
	next_input TEXT, 
	next_unchecked BOOLEAN NOT NULL, 
	next_digest TEXT, 
	next_keeps BOOLEAN NOT NULL, 
	ending TEXT, 
	cleaned BOOLEAN NOT NULL, 
	result TEXT, 
	failure TEXT, 
	ended_ms BIGINT, 
	CONSTRAINT status_known CHECK (status IN ('queued', 'running', 'waiting', 'paused', 'succeeded', 'failed', 'cancelled')), 
	CONSTRAINT ended_iff_final CHECK ((status IN ('succeeded', 'failed', 'cancelled')) = (ended_ms IS NOT NULL)), 
	CONSTRAINT reason_iff_waiting CHECK (status = 'paused' OR (status = 'waiting') = (reason IS NOT NULL)), 
	CONSTRAINT leased_iff_running CHECK (coalesce(reason, '') = 'drain' OR (status = 'running') = (worker IS NOT NULL)), 
	CONSTRAINT leased_at_a_node CHECK (worker IS NULL OR (node IS NOT NULL AND attempt_started_ms IS NOT NULL)), 
	CONSTRAINT settled_before_it_ends CHECK (NOT unsettled OR (effect IS NOT NULL AND ended_ms IS NULL)), 
	CONSTRAINT failure_has_a_cause CHECK (status <> 'failed' OR failure IS NOT NULL)
);
INSERT INTO "remit_runs" VALUES(1,'ryixq5v5r6uopggv','revised','04c5cf79b01ae61c5ae592fe58d3954f989d5c78bf11ac3f00559e8b661ea0e2','version',0,'43ccc4d00da648961a13d8f529f828b1b97e9ce5508188741a25fbc40b461404',1577836800072,'43ccc4d00da648961a13d8f529f828b1b97e9ce5508188741a25fbc40b461404',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,7,'waiting','version',NULL,'{"afresh":false,"code":"WORKFLOW_VERSION_UNAVAILABLE","evidence":[],"message":"No worker holds this run''s definition of `revised` (04c5cf79b01a). In the one at hand (464d50c769f9), version 1 became 2, node `released` is gone.","next":null,"node":null,"traceback":null}',1,NULL,'released',0,0,0,1577836800081,NULL,12,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(2,'ttmir26pujw2fjnc','revised','04c5cf79b01ae61c5ae592fe58d3954f989d5c78bf11ac3f00559e8b661ea0e2','upgrade',0,'192e80d1fe4e27d140b2db67853ff131d7a670e024c440098f759d2df9f2c230',1577836800097,'192e80d1fe4e27d140b2db67853ff131d7a670e024c440098f759d2df9f2c230',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,7,'waiting','version',NULL,'{"afresh":false,"code":"WORKFLOW_VERSION_UNAVAILABLE","evidence":[],"message":"No worker holds this run''s definition of `revised` (04c5cf79b01a). In the one at hand (464d50c769f9), version 1 became 2, node `released` is gone.","next":null,"node":null,"traceback":null}',1,NULL,'released',0,0,0,1577836800099,NULL,1,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(3,'zpzpdjldh2vcf3df','plain','a94a98b01ace7e8d1047fc1619c504f7ea73926e90a1cfccee497e7e3b287cbb','succeeded',0,'b96b3eb9f8f68bef1e5e08ed887d878f7cc9b095a6b734851b578dd1003b3623',1577836800332,'b96b3eb9f8f68bef1e5e08ed887d878f7cc9b095a6b734851b578dd1003b3623',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,6,'succeeded',NULL,NULL,NULL,0,NULL,NULL,0,0,0,NULL,NULL,0,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,'succeeded',0,'98eee4863b56a30490c96b8f9a1108a32fd7e2ce2d9b539b9f8148bb68768628',NULL,1577836800342);
INSERT INTO "remit_runs" VALUES(4,'yyvdif4pgjk6r45a','plain','a94a98b01ace7e8d1047fc1619c504f7ea73926e90a1cfccee497e7e3b287cbb','sent',0,'0fedef6303aa64433946fdcc1ecf2d2c1c7b2e9ef5d6d95f246a83ee323a1c37',1577836800343,'0fedef6303aa64433946fdcc1ecf2d2c1c7b2e9ef5d6d95f246a83ee323a1c37',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,4,'running',NULL,NULL,NULL,0,'ca022f36905e','pay',1,0,0,1577836800344,1577836800344,0,NULL,NULL,'tjlyswpajsvz2pfn',1,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(5,'jd6plfntpmwpffxc','plain','a94a98b01ace7e8d1047fc1619c504f7ea73926e90a1cfccee497e7e3b287cbb','unsent',0,'a2cc0c0fae7a4fd79e9bf24909a0adc552d27a8acd3ea9513bbb442be0f69b58',1577836800351,'a2cc0c0fae7a4fd79e9bf24909a0adc552d27a8acd3ea9513bbb442be0f69b58',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,4,'running',NULL,NULL,NULL,0,'ca022f36905e','pay',1,0,0,1577836800352,1577836800352,0,NULL,NULL,'f4u6ygngdoz6ybe4',1,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(6,'haxwjhz6oxaa4ekr','packed','177f4781c8a29d053efbf3b87337c899c217d8e4431ed872a0c15a76feabd45f','running',0,'79d116a0c160c52732ff18be65ce4681d3bdf027cafd522cd1e076e816304379',1577836800357,'79d116a0c160c52732ff18be65ce4681d3bdf027cafd522cd1e076e816304379',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,3,'running',NULL,NULL,NULL,0,'ca022f36905e','pack',1,0,0,1577836800359,1577836800359,0,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(7,'smxm6c2xz7pj76ww','packed','177f4781c8a29d053efbf3b87337c899c217d8e4431ed872a0c15a76feabd45f','process',0,'b140b5471558f75042af64877517cfb1f565a4cd0c68e726534822e9033bd277',1577836800365,'b140b5471558f75042af64877517cfb1f565a4cd0c68e726534822e9033bd277',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,5,'running',NULL,NULL,NULL,0,'ca022f36905e','pack',1,0,0,1577836800366,1577836800366,0,NULL,'[{"leader":{"machine":{"boot":"its boot","name":"till","namespace":"its namespace","serial":"its serial"},"pid":24820,"started":11916.52},"mark":"REMIT_PROCESS_7F71C4B92F441BAB","parent":{"machine":{"boot":"its boot","name":"till","namespace":"its namespace","serial":"its serial"},"pid":24805,"started":11916.15},"program":"sh"}]',NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(8,'573oxpjhn5rajlg2','limited','cb03c9a41ab8933db54874d82d86ad561f1515cb754fc81997a44d10dd7cc050','holder',0,'084c7dc88c6a0117a49c29e004c7033a2e8566f1dc3933929a2a4f9bab98a0e2',1577836800372,'084c7dc88c6a0117a49c29e004c7033a2e8566f1dc3933929a2a4f9bab98a0e2',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,4,'running',NULL,NULL,NULL,0,'ca022f36905e','pack',1,0,0,1577836800373,1577836800373,0,NULL,NULL,NULL,0,NULL,'bench',NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(9,'fvpbfx32oazssry3','assessed','02f5f397bf507309b2ba5f2ccde5512879e91a75615663049cae8d7be6fe18d4','conversation',0,'71584965a493f60e101775f20fe4380376c8e47ac71270e7cc66fa2e83528043',1577836800378,'71584965a493f60e101775f20fe4380376c8e47ac71270e7cc66fa2e83528043',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,7,'running',NULL,NULL,NULL,0,'ca022f36905e','assess',1,0,0,1577836800380,1577836800380,0,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(10,'uwjcqqqao46ogvea','fetched','3aadb27f7263db504785b9a478add5620414bee2e9bb5e38f9333e2b51726a23','retry',0,'edf916f660660da65a1f21d7ab77d99621262f447acf39a4202ea81551863e66',1577836800417,'edf916f660660da65a1f21d7ab77d99621262f447acf39a4202ea81551863e66',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,4,'waiting','retry',1577840400421,'{"afresh":false,"code":"E_TRANSIENT","evidence":[],"message":"the supplier is busy","next":null,"node":"fetch","traceback":"Traceback (most recent call last):\n  File \"kept_ledger/shop.py\", line 91, in fetch\n    raise Transient(\"the supplier is busy\", retry_after=3600)\nremit.engine.errors.Transient: the supplier is busy\n"}',0,NULL,'fetch',1,1,0,1577836800418,NULL,3,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(11,'lofm7akr2lvmhhqj','rested','4494c76374e019bd78a1a7eebcca15a07e50f27064014f4e66a929e71b2c069a','timer',0,'8bc31131a8a6f2b00f0c406e17cc4401b3e7320ffbb5b6b162cf46c9ae4347cd',1577836800426,'8bc31131a8a6f2b00f0c406e17cc4401b3e7320ffbb5b6b162cf46c9ae4347cd',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,4,'waiting','timer',1580515200000,NULL,0,NULL,'rest',0,0,0,1577836800428,NULL,1,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(12,'pe3cchkt4tspax2n','bundle','6f18e6b81641dcb1eb2b16cfd33488742ae5b4545bc5d6524b0cb44305c4a1ff','children',0,'23ddb743a4bb554673fd2c56222e76f80eabb19eabec90f0bd979233843315dc',1577836800437,'23ddb743a4bb554673fd2c56222e76f80eabb19eabec90f0bd979233843315dc',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,5,'waiting','children',NULL,NULL,0,NULL,'parts',0,0,0,1577836800438,NULL,1,'{"done":0,"total":3}',NULL,NULL,0,'{"open":2,"node":"parts","live":true,"total":3,"started":2}',NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(13,'5imfa44lz4u274pn','rested','4494c76374e019bd78a1a7eebcca15a07e50f27064014f4e66a929e71b2c069a',NULL,0,'86dac4bbad5ffcf1d3ff73450b30757f717678ff1baeb9c563b6bcab94280756',1577836800439,'86dac4bbad5ffcf1d3ff73450b30757f717678ff1baeb9c563b6bcab94280756',NULL,NULL,0,12,'parts',12,NULL,0,0,NULL,0,NULL,NULL,1,4,'waiting','timer',1580515200000,NULL,0,NULL,'rest',0,0,0,1577836800444,NULL,2,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(14,'vusxvyx2ycm6bwca','rested','4494c76374e019bd78a1a7eebcca15a07e50f27064014f4e66a929e71b2c069a',NULL,0,'406ccc603d3a32345ddb27f4352c1cb2d0b193e8580617354041ff1ee355649e',1577836800439,'406ccc603d3a32345ddb27f4352c1cb2d0b193e8580617354041ff1ee355649e',NULL,NULL,0,12,'parts',12,NULL,0,0,NULL,0,NULL,NULL,1,4,'waiting','timer',1580515200000,NULL,0,NULL,'rest',0,0,0,1577836800444,NULL,2,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(15,'52hs23zeitfcfzxr','vaulted','637930a28be6ec668b67d50a9152638a9367ad28d47e6a49960daf036480288c','outcome',0,'92a3f522c89ee24b0e2812a44bc2279a525bbf70c6dd745cd014d74c97e840c2',1577836800448,'92a3f522c89ee24b0e2812a44bc2279a525bbf70c6dd745cd014d74c97e840c2',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,9,'waiting','outcome',1577836801971,'{"afresh":false,"code":"E_OUTCOME_UNKNOWN","evidence":[],"message":"The outcome of effect c4bpuszrou2v6oph (`vault`) is unknown: the adapter has no `reconcile`.","next":"resolve c4bpuszrou2v6oph","node":"pay","traceback":null}',1,NULL,'pay',1,0,0,1577836800449,NULL,5,NULL,NULL,'c4bpuszrou2v6oph',1,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(16,'ojxeiyyzgfl6iiyk','vaulted','637930a28be6ec668b67d50a9152638a9367ad28d47e6a49960daf036480288c','resource',0,'c1ea5ae2bd12c8a5ed8f2cbb79c680a3771cf2b71ac5d138eb21f8d9f116138e',1577836800463,'c1ea5ae2bd12c8a5ed8f2cbb79c680a3771cf2b71ac5d138eb21f8d9f116138e',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,4,'waiting','resource',1577836802469,'{"afresh":false,"code":"E_RESOURCE_HELD","evidence":[],"message":"Effect c4bpuszrou2v6oph holds the resource ''vault''.","next":"resolve c4bpuszrou2v6oph","node":"pay","traceback":null}',1,NULL,'pay',0,0,0,1577836800465,NULL,4,NULL,NULL,'7y7rrqmdexyoxaog',0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(17,'pf5af7pde42hdxdx','limited','cb03c9a41ab8933db54874d82d86ad561f1515cb754fc81997a44d10dd7cc050','limit',0,'2d056c0111ed28e7dbee2e3a669613720fb9b89b1ecb2471ec297c616d0b6545',1577836800474,'2d056c0111ed28e7dbee2e3a669613720fb9b89b1ecb2471ec297c616d0b6545',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,4,'waiting','limit',NULL,NULL,0,NULL,'pack',0,0,0,NULL,NULL,0,NULL,NULL,NULL,0,NULL,'bench',NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(18,'urwzh3ayvitfu725','held','31357f7c6391dec102955bebfd8dbfb859beef470a1b9654281aee5689c9f9af','signal',0,'66e1120ceeb7dc7ab97c25c8680bd3f3482ee8628959acbb6cf65e6917d6756a',1577836800483,'66e1120ceeb7dc7ab97c25c8680bd3f3482ee8628959acbb6cf65e6917d6756a',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,5,'waiting','signal',NULL,NULL,1,NULL,'released',0,0,0,1577836800485,NULL,1,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(19,'xxb5pxwboagmh5kf','assessed','02f5f397bf507309b2ba5f2ccde5512879e91a75615663049cae8d7be6fe18d4','input',0,'48aed2374cea5f3bbbee1c8742439be758dcc1e999e0e3f0e03c1ee80e3565a0',1577836800492,'48aed2374cea5f3bbbee1c8742439be758dcc1e999e0e3f0e03c1ee80e3565a0',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,9,'waiting','input',NULL,'{"afresh":false,"code":"E_ANSWER_NEEDED","evidence":[],"message":"Was it insured?","next":"answer xxb5pxwboagmh5kf TEXT --revision {revision}","node":"assess","traceback":null}',1,NULL,'assess',0,0,0,1577836800493,NULL,10,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(20,'lkx6fk2evg5g2i6g','plain','a94a98b01ace7e8d1047fc1619c504f7ea73926e90a1cfccee497e7e3b287cbb','approval',0,'54de280ca0b7d23f2967f7761bd8e1cf87ee68f4fc0ab1db5b80130e2e90c64b',1577836800508,'54de280ca0b7d23f2967f7761bd8e1cf87ee68f4fc0ab1db5b80130e2e90c64b',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,4,'waiting','approval',NULL,'{"afresh":false,"code":"E_APPROVAL_NEEDED","evidence":[],"message":"Effect w4hqzoi5qtqcme4d (`card`) needs approval: it is a large sum","next":"approve w4hqzoi5qtqcme4d","node":"pay","traceback":null}',1,NULL,'pay',0,0,0,1577836800510,NULL,1,NULL,NULL,'w4hqzoi5qtqcme4d',0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(21,'72ni6wtd3o5cz2oh','hasty','5a30e67e3c23021f88971dc25b2572864553b5f45b92786cd35c631a3baa72de','drain',0,'93c690a9a04a5711face8b417afc30bbf1e45891abb84979d640423946c454d7',1577836800518,'93c690a9a04a5711face8b417afc30bbf1e45891abb84979d640423946c454d7',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,4,'waiting','drain',NULL,'{"afresh":false,"code":"E_UNDRAINED","evidence":[],"message":"Node `pack` was told to stop (timeout), and its asyncio task in process 24805 on till has not ended.","next":null,"node":"pack","traceback":null}',0,'ca022f36905e','pack',1,0,0,1577836800520,1577836800520,0,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(22,'dubevcd3e5f65d4f','posted','36bcf272179fd48bf66f71e62036d101751559da88a415cfe34f0201e7bf1369','fence',0,'bfc770512cc135558a1a656c236024fb9e7e51d7e53055c2cb406be67951ace3',1577836800826,'bfc770512cc135558a1a656c236024fb9e7e51d7e53055c2cb406be67951ace3',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,4,'waiting','fence',NULL,'{"afresh":false,"code":"E_FENCED","evidence":[],"message":"Effect wkkkfbn2segfe3hx is held by the fence over ''post'' that clerk raised: the post is on strike","next":"fence --lift post","node":"pay","traceback":null}',1,NULL,'pay',0,0,0,1577836800828,NULL,1,NULL,NULL,'wkkkfbn2segfe3hx',0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(23,'7qjvv4u7eeh2enyf','packed','177f4781c8a29d053efbf3b87337c899c217d8e4431ed872a0c15a76feabd45f','recovery',0,'f6a7353e2ee11da2421e532f9f8b1d35511d74467d88c7c3028808ea976d1b3c',1577836800835,'f6a7353e2ee11da2421e532f9f8b1d35511d74467d88c7c3028808ea976d1b3c',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,4,'waiting','recovery',NULL,'{"afresh":false,"code":"E_EXCEPTION","evidence":[],"message":"RuntimeError: the tape has run out","next":null,"node":"pack","traceback":"Traceback (most recent call last):\n  File \"kept_ledger/shop.py\", line 85, in pack\n    await ctx.deps.work(f\"pack {requirement}\", ctx)\n  File \"kept_ledger/make.py\", line 39, in work\n    raise RuntimeError(\"the tape has run out\")\nRuntimeError: the tape has run out\n"}',1,NULL,'pack',1,0,0,1577836800837,NULL,1,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(24,'ni6u7wwofcllfjsy','assessed','02f5f397bf507309b2ba5f2ccde5512879e91a75615663049cae8d7be6fe18d4','budget',0,'6928fdbe200b3de54e47692184a9081b0808ac629f32e121665690dd0e0a0a53',1577836800845,'6928fdbe200b3de54e47692184a9081b0808ac629f32e121665690dd0e0a0a53',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,12,'waiting','budget',NULL,'{"afresh":false,"code":"E_BUDGET","evidence":[],"message":"The agent has used up its 3 steps.","next":"top-up ni6u7wwofcllfjsy --steps 3 --revision {revision}","node":"assess","traceback":null}',1,NULL,'assess',0,0,0,1577836800847,NULL,9,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(25,'aamfzawmy3fcmicc','held','31357f7c6391dec102955bebfd8dbfb859beef470a1b9654281aee5689c9f9af','paused',0,'d2f88d9c865e0709761ef96771df45593cc185ac902cfe3ecbb9578129edcf1c',1577836800861,'d2f88d9c865e0709761ef96771df45593cc185ac902cfe3ecbb9578129edcf1c',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,7,'paused',NULL,NULL,NULL,0,NULL,'released',0,0,0,1577836800863,NULL,2,NULL,NULL,NULL,0,NULL,NULL,NULL,1,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
INSERT INTO "remit_runs" VALUES(26,'nbba5huag2s56zi2','quoted','5c99a0d1dcc70b05f92b753153094b3c78753235ba4d4c7269d8ada5c9e43ede',NULL,0,'ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3',1577836800930,'ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3',NULL,1,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,3,'succeeded',NULL,NULL,NULL,0,NULL,NULL,0,0,0,NULL,NULL,0,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,'succeeded',0,'ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3',NULL,1577836800933);
INSERT INTO "remit_runs" VALUES(27,'ajwrnb3sixptpiu2','quoted','5c99a0d1dcc70b05f92b753153094b3c78753235ba4d4c7269d8ada5c9e43ede',NULL,0,'b2437a6aa53010b70011f253d0ef2e75d5a15350811531d9b82c27e77a706081',1577836800948,'b2437a6aa53010b70011f253d0ef2e75d5a15350811531d9b82c27e77a706081',NULL,4,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,3,'succeeded',NULL,NULL,NULL,0,NULL,NULL,0,0,0,NULL,NULL,0,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,'succeeded',0,'b2437a6aa53010b70011f253d0ef2e75d5a15350811531d9b82c27e77a706081',NULL,1577836800950);
INSERT INTO "remit_runs" VALUES(28,'lanrr3uaj476szo2','wrapped','64e21d37d5f92d3182e63f57ff0b87653144f4d12bd19e577dd492fa5435c881',NULL,0,'15b490ee176bfe3f1065942fd75feec8e02c2d9beeaca063b55a973f0da8c0e4',1577836800972,'15b490ee176bfe3f1065942fd75feec8e02c2d9beeaca063b55a973f0da8c0e4',NULL,8,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,3,'succeeded',NULL,NULL,NULL,0,NULL,NULL,0,0,0,NULL,NULL,0,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,'succeeded',0,'15b490ee176bfe3f1065942fd75feec8e02c2d9beeaca063b55a973f0da8c0e4',NULL,1577836800974);
INSERT INTO "remit_runs" VALUES(29,'qlalaxlsehfwjsyz','plain','a94a98b01ace7e8d1047fc1619c504f7ea73926e90a1cfccee497e7e3b287cbb','queued',0,'2c0a83f10ab5ec53eb77b5aafdcaf5b8d4abe3e3b8cccdf9edf563d315dd4738',1577836801029,'2c0a83f10ab5ec53eb77b5aafdcaf5b8d4abe3e3b8cccdf9edf563d315dd4738',NULL,NULL,0,NULL,NULL,NULL,NULL,0,0,NULL,0,NULL,NULL,1,1,'queued',NULL,NULL,NULL,0,NULL,'weigh',0,0,0,NULL,NULL,0,NULL,NULL,NULL,0,NULL,NULL,NULL,0,NULL,0,NULL,0,NULL,0,NULL,NULL,NULL);
CREATE TABLE remit_schedules (
	id TEXT NOT NULL, 
	workflow TEXT NOT NULL, 
	cron TEXT NOT NULL, 
	tz TEXT NOT NULL, 
	through_ms BIGINT NOT NULL, 
	next_ms BIGINT, 
	last_ms BIGINT, 
	last_run BIGINT, 
	skipped BIGINT NOT NULL, 
	problem TEXT, 
	PRIMARY KEY (id)
);
CREATE TABLE remit_scopes (
	scope TEXT NOT NULL, 
	revision BIGINT NOT NULL, 
	last_task BIGINT NOT NULL, 
	last_fact BIGINT NOT NULL, 
	tasks_open BIGINT NOT NULL, 
	tasks_claimed BIGINT NOT NULL, 
	tasks_submitted BIGINT NOT NULL, 
	tasks_rejected BIGINT NOT NULL, 
	tasks_accepted BIGINT NOT NULL, 
	tasks_cancelled BIGINT NOT NULL, 
	facts_fact BIGINT NOT NULL, 
	facts_artifact BIGINT NOT NULL, 
	facts_decision BIGINT NOT NULL, 
	facts_blocker BIGINT NOT NULL, 
	facts_confirmed BIGINT NOT NULL, 
	facts_plausible BIGINT NOT NULL, 
	facts_refuted BIGINT NOT NULL, 
	blockers_open BIGINT NOT NULL, 
	blockers_late BIGINT NOT NULL, 
	late_blocked_tasks BIGINT NOT NULL, 
	PRIMARY KEY (scope), 
	CONSTRAINT totals_not_negative CHECK (revision >= 0 AND last_task >= 0 AND last_fact >= 0 AND tasks_open >= 0 AND tasks_claimed >= 0 AND tasks_submitted >= 0 AND tasks_rejected >= 0 AND tasks_accepted >= 0 AND tasks_cancelled >= 0 AND facts_fact >= 0 AND facts_artifact >= 0 AND facts_decision >= 0 AND facts_blocker >= 0 AND facts_confirmed >= 0 AND facts_plausible >= 0 AND facts_refuted >= 0 AND blockers_open >= 0 AND blockers_late >= 0 AND late_blocked_tasks >= 0)
);
INSERT INTO "remit_scopes" VALUES('owned',25,10,6,4,3,0,1,2,0,0,3,3,0,2,3,1,0,0,0);
CREATE TABLE remit_signals (
	run BIGINT NOT NULL, 
	name TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	"key" TEXT, 
	payload TEXT NOT NULL, 
	taken BOOLEAN NOT NULL, 
	PRIMARY KEY (run, name, position)
)
 WITHOUT ROWID

;
INSERT INTO "remit_signals" VALUES(1,'released',0,NULL,'74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b',0);
INSERT INTO "remit_signals" VALUES(2,'released',0,NULL,'74234e98afe7498fb5daf1f36ac2d78acc339464f950703b8c019892f982b90b',0);
INSERT INTO "remit_signals" VALUES(25,'released',0,NULL,'bc238743df4ce83909935b2857ff5154ff3b8a4ca17e60f51edb86d8d9b9eda3',0);
CREATE TABLE remit_sittings (
	run BIGINT NOT NULL, 
	member TEXT NOT NULL, 
	position INTEGER NOT NULL, 
	speaker BIGINT NOT NULL, 
	generation INTEGER NOT NULL, 
	node TEXT NOT NULL, 
	output TEXT, 
	PRIMARY KEY (run, member, position)
)
 WITHOUT ROWID

;
CREATE TABLE remit_spent_keys (
	workflow TEXT NOT NULL, 
	"key" TEXT NOT NULL, 
	number BIGINT NOT NULL, 
	id TEXT NOT NULL, 
	status TEXT NOT NULL, 
	ended_ms BIGINT NOT NULL, 
	first_input TEXT, 
	input TEXT, 
	PRIMARY KEY (workflow, "key")
)
 WITHOUT ROWID

;
CREATE TABLE remit_steps (
	run BIGINT NOT NULL, 
	generation INTEGER NOT NULL, 
	node TEXT NOT NULL, 
	status TEXT NOT NULL, 
	attempts INTEGER NOT NULL, 
	output TEXT, 
	problem TEXT, 
	evidence TEXT, 
	progress TEXT, 
	started_ms BIGINT, 
	ended_ms BIGINT, 
	worked_ms BIGINT NOT NULL, 
	basis TEXT, 
	since_ms BIGINT, 
	until_ms BIGINT, 
	PRIMARY KEY (run, generation, node), 
	CONSTRAINT output_iff_succeeded CHECK ((status = 'succeeded') = (output IS NOT NULL))
)
 WITHOUT ROWID

;
INSERT INTO "remit_steps" VALUES(1,1,'weigh','succeeded',1,'c10ecea2c517a56ed81f7074dd407b13107def1e200b1e5952a95b326973e683',NULL,NULL,NULL,1577836800072,1577836800081,9,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(2,1,'weigh','succeeded',1,'b3c524eb959f4570dc01b30df1ac1f5578b6cbbc5e8926e3963f600e2294a506',NULL,NULL,NULL,1577836800097,1577836800099,2,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(3,1,'pay','succeeded',1,'65e9de16e95f788729ce9a8b16e4cee1adbf2233a12bf9adf8d01efb3156059f',NULL,NULL,NULL,1577836800334,1577836800340,6,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(3,1,'thank','succeeded',1,'98eee4863b56a30490c96b8f9a1108a32fd7e2ce2d9b539b9f8148bb68768628',NULL,NULL,NULL,1577836800340,1577836800342,2,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(3,1,'weigh','succeeded',1,'9882a17844d23b84417f68ab23a4cc8c16c8b9cdf3aa1d98a170403bd2f49ce6',NULL,NULL,NULL,1577836800332,1577836800334,2,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(4,1,'weigh','succeeded',1,'a7de265d9c88a45ab96ddc00a4011338484295011feb3c12b9e63e69bc6f92e3',NULL,NULL,NULL,1577836800343,1577836800344,1,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(5,1,'weigh','succeeded',1,'bab22a97328cfa30bdbee50a40d4b0224298303298494f422eeb8a0eff03cddb',NULL,NULL,NULL,1577836800351,1577836800352,1,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(6,1,'weigh','succeeded',1,'805307351f8f0f5bcf0bcba63e382e328f41657b6fe72d3ac62e30724a57b6ee',NULL,NULL,NULL,1577836800357,1577836800359,2,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(7,1,'weigh','succeeded',1,'b3b8680baaeff5fc7f3903a61ca7dbefac345917cc9872805e20155a36166320',NULL,NULL,NULL,1577836800365,1577836800366,1,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(8,1,'weigh','succeeded',1,'a32d8a805dd425abe9fb1f289025e2bfc8fe9d2181c436b756f71f4b61f1ff9e',NULL,NULL,NULL,1577836800372,1577836800373,1,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(9,1,'weigh','succeeded',1,'fdcc7f428227a740b7ddb06586be003d3836c394f18bbbcfaa6f1efa20fbbc52',NULL,NULL,NULL,1577836800378,1577836800380,2,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(10,1,'weigh','succeeded',1,'0ed3530a74a32f2f15632b6134e2feac09dd8d39b46ba70da7ace69397e42f4f',NULL,NULL,NULL,1577836800417,1577836800418,1,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(11,1,'rest','pending',0,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,1577836800429,1580515200000);
INSERT INTO "remit_steps" VALUES(11,1,'weigh','succeeded',1,'5be9838472d74b7675af33bfa7719f7bc24a010f14a74aead2f4cfb1dcbaad94',NULL,NULL,NULL,1577836800426,1577836800428,2,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(12,1,'weigh','succeeded',1,'1733365941818d79f1d20b8cbaada126d67df51f8cb1da48b14e74d3cc971ec8',NULL,NULL,NULL,1577836800437,1577836800438,1,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(13,1,'rest','pending',0,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,1577836800446,1580515200000);
INSERT INTO "remit_steps" VALUES(13,1,'weigh','succeeded',1,'b193f58e61879b3b27d95ab174699b788172c1273d92190a96d553147158a94c',NULL,NULL,NULL,1577836800439,1577836800444,5,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(14,1,'rest','pending',0,NULL,NULL,NULL,NULL,NULL,NULL,0,NULL,1577836800446,1580515200000);
INSERT INTO "remit_steps" VALUES(14,1,'weigh','succeeded',1,'fc0a23d877366e262c32c102ab3283c9fadbed8db6a1caefc3b994e5c19ee4c0',NULL,NULL,NULL,1577836800439,1577836800444,5,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(15,1,'weigh','succeeded',1,'f9776b6cd3c48652317a77c39c63004a85c08d4bed5a698eac69c69a9b96d658',NULL,NULL,NULL,1577836800448,1577836800449,1,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(16,1,'weigh','succeeded',1,'3d1f2ff3e144ce3c72a1cb5ce4d0d2d084ad5e614012268a530c4bdff67979ec',NULL,NULL,NULL,1577836800463,1577836800465,2,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(17,1,'weigh','succeeded',1,'f35096b3f3d0049dced077731123ab1b281d14b6a51a1e93b5ead27db48f0fb0',NULL,NULL,NULL,1577836800474,1577836800476,2,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(18,1,'weigh','succeeded',1,'5e575196e5d6c1beeb0f71e9be15c9f4f4d7de087da0159b98872abc3d59e0cc',NULL,NULL,NULL,1577836800483,1577836800485,2,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(19,1,'weigh','succeeded',1,'5cc7c2e13f5bbc655c8201c1497518518c2e63ff8a0d99890cafdf78091bfd1f',NULL,NULL,NULL,1577836800492,1577836800493,1,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(20,1,'weigh','succeeded',1,'09a13592650af34a98641137bf46d6e770c087697b842c573187f015cb2f40b5',NULL,NULL,NULL,1577836800508,1577836800510,2,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(21,1,'weigh','succeeded',1,'f0a184677b94e763a888040f2f2304d1441c00f8911ed258357209e49e2b889c',NULL,NULL,NULL,1577836800518,1577836800520,2,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(22,1,'weigh','succeeded',1,'a6ca3cae3cb26d404f38fa072e74f128edfedd1c3faf9d4f898846d3f7497089',NULL,NULL,NULL,1577836800826,1577836800828,2,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(23,1,'weigh','succeeded',1,'951b1fd3f625fdbf89975f44d0d226c22b46860163e592314442bc1b963b7dae',NULL,NULL,NULL,1577836800835,1577836800837,2,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(24,1,'weigh','succeeded',1,'a647bca60a3e266d7c2b8320754a72299d6a6b4fbe926302533e6afb64e9b288',NULL,NULL,NULL,1577836800845,1577836800847,2,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(25,1,'weigh','succeeded',1,'0387d494f4131588f21f7c28af9aa24fa06304a8748c0b531c1e548a2f6bed2a',NULL,NULL,NULL,1577836800861,1577836800863,2,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(26,1,'note','succeeded',1,'ad7af3a5b99f19afc268cc0a5c5b2d647812b612309442421517e763ff7e2df3',NULL,NULL,NULL,1577836800930,1577836800933,3,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(27,1,'note','succeeded',1,'b2437a6aa53010b70011f253d0ef2e75d5a15350811531d9b82c27e77a706081',NULL,NULL,NULL,1577836800948,1577836800950,2,NULL,NULL,NULL);
INSERT INTO "remit_steps" VALUES(28,1,'note','succeeded',1,'15b490ee176bfe3f1065942fd75feec8e02c2d9beeaca063b55a973f0da8c0e4',NULL,NULL,NULL,1577836800972,1577836800974,2,NULL,NULL,NULL);
CREATE TABLE remit_tasks (
	id INTEGER NOT NULL PRIMARY KEY AUTOINCREMENT, 
	scope TEXT NOT NULL, 
	author TEXT NOT NULL, 
	created_ms BIGINT NOT NULL, 
	status TEXT NOT NULL, 
	claimant TEXT, 
	generation INTEGER NOT NULL, 
	updated_ms BIGINT NOT NULL, 
	submitted_ms BIGINT, 
	closed_ms BIGINT, 
	moved BIGINT, 
	fact_count BIGINT NOT NULL, 
	blockers BIGINT NOT NULL, 
	resolved_blockers BIGINT NOT NULL, 
	latest_fact BIGINT, 
	accepted_receipt BIGINT, 
	verification TEXT, 
	owned_by BIGINT, 
	title BLOB NOT NULL, 
	note BLOB, 
	CONSTRAINT status_known CHECK (status IN ('open', 'claimed', 'submitted', 'rejected', 'accepted', 'cancelled')), 
	CONSTRAINT closed_iff_final CHECK ((status IN ('accepted', 'cancelled')) = (closed_ms IS NOT NULL)), 
	CONSTRAINT claimed_by_someone CHECK (status <> 'claimed' OR claimant IS NOT NULL), 
	CONSTRAINT submitted_first CHECK (status NOT IN ('submitted', 'accepted') OR submitted_ms IS NOT NULL), 
	CONSTRAINT receipt_only_if_accepted CHECK (accepted_receipt IS NULL OR status = 'accepted')
);
INSERT INTO "remit_tasks" VALUES(1,'owned','clerk',1577836800914,'claimed','dispatcher',1,1577836800914,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,1,X'53656C6C20636F6E6669726D6174696F6E',NULL);
INSERT INTO "remit_tasks" VALUES(2,'owned','dispatcher',1577836800914,'accepted','run nbba5huag2s56zi2',1,1577836800934,1577836800934,1577836800934,8,2,0,0,2,NULL,NULL,1,X'53656C6C20636F6E6669726D6174696F6E3A2071756F746564',NULL);
INSERT INTO "remit_tasks" VALUES(3,'owned','dispatcher',1577836800914,'open',NULL,1,1577836800914,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,1,X'53656C6C20636F6E6669726D6174696F6E3A20736F6C64',NULL);
INSERT INTO "remit_tasks" VALUES(4,'owned','clerk',1577836800946,'claimed','dispatcher',1,1577836800946,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,4,X'53656C6C20616E73776572',NULL);
INSERT INTO "remit_tasks" VALUES(5,'owned','dispatcher',1577836800946,'accepted','run ajwrnb3sixptpiu2',1,1577836800951,1577836800951,1577836800951,17,2,0,0,4,NULL,NULL,4,X'53656C6C20616E737765723A2071756F746564',NULL);
INSERT INTO "remit_tasks" VALUES(6,'owned','dispatcher',1577836800946,'open',NULL,1,1577836800946,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,4,X'53656C6C20616E737765723A20616464726573736564',NULL);
INSERT INTO "remit_tasks" VALUES(7,'owned','dispatcher',1577836800946,'open',NULL,1,1577836800946,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,4,X'53656C6C20616E737765723A20736F6C64',NULL);
INSERT INTO "remit_tasks" VALUES(8,'owned','clerk',1577836800961,'claimed','dispatcher',1,1577836800961,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,8,X'53656C6C20726570616972',NULL);
INSERT INTO "remit_tasks" VALUES(9,'owned','dispatcher',1577836800961,'rejected','run lanrr3uaj476szo2',2,1577836800975,1577836800975,NULL,NULL,2,0,0,6,NULL,NULL,8,X'53656C6C207265706169723A2077726170706564',NULL);
INSERT INTO "remit_tasks" VALUES(10,'owned','dispatcher',1577836800961,'open',NULL,1,1577836800961,NULL,NULL,NULL,0,0,0,NULL,NULL,NULL,8,X'53656C6C207265706169723A20736F6C64',NULL);
CREATE TABLE remit_tokens (
	hash TEXT NOT NULL, 
	kind TEXT NOT NULL, 
	name TEXT NOT NULL, 
	role TEXT NOT NULL, 
	scope TEXT, 
	created_ms BIGINT NOT NULL, 
	expires_ms BIGINT, 
	PRIMARY KEY (hash)
);
CREATE TABLE remit_waivers (
	id INTEGER NOT NULL, 
	task BIGINT NOT NULL, 
	scope TEXT NOT NULL, 
	author TEXT NOT NULL, 
	at_ms BIGINT NOT NULL, 
	generation INTEGER NOT NULL, 
	reason BLOB NOT NULL, 
	PRIMARY KEY (id)
);
CREATE TABLE remit_workers (
	id TEXT NOT NULL, 
	process TEXT NOT NULL, 
	digests TEXT NOT NULL, 
	only_runs TEXT, 
	lease_until_ms BIGINT NOT NULL, 
	machine TEXT NOT NULL, 
	mode TEXT NOT NULL, 
	PRIMARY KEY (id)
);
INSERT INTO "remit_workers" VALUES('ca022f36905e','{"machine":{"boot":"its boot","name":"till","namespace":"its namespace","serial":"its serial"},"pid":24805,"started":11916.15}','["a94a98b01ace7e8d1047fc1619c504f7ea73926e90a1cfccee497e7e3b287cbb","177f4781c8a29d053efbf3b87337c899c217d8e4431ed872a0c15a76feabd45f","5a30e67e3c23021f88971dc25b2572864553b5f45b92786cd35c631a3baa72de","cb03c9a41ab8933db54874d82d86ad561f1515cb754fc81997a44d10dd7cc050","3aadb27f7263db504785b9a478add5620414bee2e9bb5e38f9333e2b51726a23","4494c76374e019bd78a1a7eebcca15a07e50f27064014f4e66a929e71b2c069a","31357f7c6391dec102955bebfd8dbfb859beef470a1b9654281aee5689c9f9af","6f18e6b81641dcb1eb2b16cfd33488742ae5b4545bc5d6524b0cb44305c4a1ff","02f5f397bf507309b2ba5f2ccde5512879e91a75615663049cae8d7be6fe18d4","637930a28be6ec668b67d50a9152638a9367ad28d47e6a49960daf036480288c","36bcf272179fd48bf66f71e62036d101751559da88a415cfe34f0201e7bf1369","464d50c769f9185e65260d4b6b35d754055f4641011ee66f5f9d8b67023dcb33","5c99a0d1dcc70b05f92b753153094b3c78753235ba4d4c7269d8ada5c9e43ede","fbb6f9c1bb70e4174d92e6577939936a6f18d0da30b4aa2b7c4b98da5d7dbe85","64e21d37d5f92d3182e63f57ff0b87653144f4d12bd19e577dd492fa5435c881","06269483f1b948f064b06d88f872d883ecebffbcc9f2399b561b0221402244eb"]',NULL,1577836830307,'till','working');
CREATE INDEX remit_artifacts_loose ON remit_artifacts (ref, loose) WHERE loose IS NOT NULL;
CREATE INDEX remit_definitions_workflow ON remit_definitions (workflow, seen_ms);
CREATE INDEX remit_runs_children ON remit_runs (parent, number) WHERE parent IS NOT NULL;
CREATE INDEX remit_runs_due ON remit_runs (digest, due_ms) WHERE status = 'waiting' AND due_ms IS NOT NULL;
CREATE INDEX remit_runs_forks ON remit_runs (family) WHERE family IS NOT NULL AND parent IS NULL;
CREATE UNIQUE INDEX remit_runs_id ON remit_runs (id);
CREATE UNIQUE INDEX remit_runs_key ON remit_runs (workflow, "key") WHERE key IS NOT NULL;
CREATE INDEX remit_runs_lane ON remit_runs (lane, barred, number) WHERE lane IS NOT NULL AND ended_ms IS NULL;
CREATE INDEX remit_runs_lane_history ON remit_runs (lane, number) WHERE lane IS NOT NULL;
CREATE INDEX remit_runs_limited ON remit_runs (limit_name, worker) WHERE limit_name IS NOT NULL AND worker IS NOT NULL;
CREATE INDEX remit_runs_open ON remit_runs (digest, status, priority DESC, number) WHERE ended_ms IS NULL;
CREATE INDEX remit_runs_open_children ON remit_runs (parent, number) WHERE parent IS NOT NULL AND ended_ms IS NULL;
CREATE INDEX remit_runs_parked ON remit_runs (digest, limit_name, priority DESC, number) WHERE limit_name IS NOT NULL AND worker IS NULL;
CREATE INDEX remit_runs_pinned ON remit_runs (digest, status, machine) WHERE machine IS NOT NULL AND ended_ms IS NULL;
CREATE INDEX remit_runs_status ON remit_runs (status, number);
CREATE INDEX remit_runs_task ON remit_runs (task) WHERE task IS NOT NULL AND parent IS NULL;
CREATE INDEX remit_runs_tree ON remit_runs (root, status) WHERE root IS NOT NULL AND ended_ms IS NULL;
CREATE INDEX remit_runs_waiting ON remit_runs (reason, digest) WHERE status = 'waiting';
CREATE INDEX remit_runs_worker ON remit_runs (worker) WHERE worker IS NOT NULL;
CREATE INDEX remit_runs_workflow ON remit_runs (workflow, number);
CREATE INDEX remit_events_run ON remit_events (run, seq);
CREATE INDEX remit_events_task ON remit_events (task, seq) WHERE task IS NOT NULL;
CREATE INDEX remit_members_root ON remit_members (root);
CREATE INDEX remit_letters_team ON remit_letters (run, id);
CREATE INDEX remit_letters_unread ON remit_letters (run, member, id) WHERE sitting IS NULL;
CREATE INDEX remit_effects_alike ON remit_effects (pool, request) WHERE pool IS NOT NULL;
CREATE INDEX remit_effects_holder ON remit_effects (held_run) WHERE pool IS NOT NULL;
CREATE UNIQUE INDEX remit_effects_id ON remit_effects (id);
CREATE UNIQUE INDEX remit_effects_node ON remit_effects (run, generation, node);
CREATE INDEX remit_effects_pool ON remit_effects (pool, cleanup, pool_owner, number) WHERE pool IS NOT NULL;
CREATE INDEX remit_effects_state ON remit_effects (state, number);
CREATE INDEX remit_claims_run ON remit_claims (run);
CREATE UNIQUE INDEX remit_resources_holder ON remit_resources (name) WHERE held;
CREATE INDEX remit_resources_waiters ON remit_resources (name, run);
CREATE UNIQUE INDEX remit_fences_standing ON remit_fences (adapters) WHERE lifted_ms IS NULL;
CREATE INDEX remit_tasks_claimant ON remit_tasks (scope, claimant, (id + 0)) WHERE status = 'claimed';
CREATE INDEX remit_tasks_moved ON remit_tasks (scope, moved) WHERE moved IS NOT NULL;
CREATE INDEX remit_tasks_owner ON remit_tasks (owned_by) WHERE owned_by IS NOT NULL;
CREATE INDEX remit_tasks_submitted ON remit_tasks (scope, submitted_ms, id) WHERE status = 'submitted';
CREATE INDEX remit_tasks_unclosed ON remit_tasks (scope, (id + 0)) WHERE closed_ms IS NULL;
CREATE INDEX remit_facts_late ON remit_facts (scope, (id + 0)) WHERE late;
CREATE INDEX remit_facts_moved ON remit_facts (scope, moved) WHERE moved IS NOT NULL;
CREATE INDEX remit_facts_task ON remit_facts (task, (id + 0));
CREATE INDEX remit_facts_unresolved ON remit_facts (task, (id + 0)) WHERE kind = 'blocker' AND resolved_by IS NULL;
CREATE INDEX remit_handoffs_task ON remit_handoffs (task, (id + 0));
CREATE INDEX remit_receipts_running ON remit_receipts (id) WHERE process IS NOT NULL;
CREATE INDEX remit_receipts_task ON remit_receipts (task, (id + 0));
CREATE INDEX remit_waivers_task ON remit_waivers (task, (id + 0));
CREATE INDEX remit_owned_bound ON remit_owned (digest) WHERE digest IS NOT NULL;
CREATE INDEX remit_owned_calls ON remit_owned (workflow, at_rest, number) WHERE contract_call IS NOT NULL;
CREATE INDEX remit_owned_closed ON remit_owned (closed, number);
CREATE UNIQUE INDEX remit_owned_key ON remit_owned ("key") WHERE key IS NOT NULL;
CREATE INDEX remit_owned_scope ON remit_owned (scope, closed, number);
CREATE UNIQUE INDEX remit_tokens_name ON remit_tokens (name) WHERE kind = 'token';
DELETE FROM "sqlite_sequence";
INSERT INTO "sqlite_sequence" VALUES('remit_runs',29);
INSERT INTO "sqlite_sequence" VALUES('remit_tasks',10);
INSERT INTO "sqlite_sequence" VALUES('remit_facts',6);
COMMIT;
